package peer

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/big"
)

// stretchRounds slows down the guessing of a weak secret from a public key or a gossip packet.
const stretchRounds = 200_000

// Keys is what a cluster secret gives.
type Keys struct {
	// Gossip is an AES-256 key.
	Gossip   []byte
	identity ed25519.PrivateKey
}

// DeriveKeys stretches a cluster secret. Every node must get the same keys, so the salt is fixed.
func DeriveKeys(secret string) (Keys, error) {
	master, err := pbkdf2.Key(sha256.New, secret, []byte("hopring cluster secret 1"), stretchRounds, sha256.Size)
	if err != nil {
		return Keys{}, fmt.Errorf("stretching the cluster secret: %w", err)
	}
	both, err := hkdf.Expand(sha256.New, master, "gossip key, peer identity", 32+ed25519.SeedSize)
	if err != nil {
		return Keys{}, fmt.Errorf("expanding the cluster secret: %w", err)
	}
	return Keys{Gossip: both[:32], identity: ed25519.NewKeyFromSeed(both[32:])}, nil
}

// tlsConfig serves both ends. A node proves the identity of keys[0], and accepts that of any.
func tlsConfig(keys []Keys) (*tls.Config, error) {
	own := keys[0].identity
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, own.Public(), own)
	if err != nil {
		return nil, fmt.Errorf("making the peer certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: own}},
		ClientAuth:   tls.RequireAnyClientCert,
		// There is no authority, name or date to verify. The handshake proves that the other end
		// holds its certificate's key, and VerifyConnection that the key is ours.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			for _, k := range keys {
				if k.identity.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
					return nil
				}
			}
			return errSecret
		},
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}, nil
}
