// Package strategy makes the codes of the random, hash and snowflake strategies. All are longer
// than a generated code, so none falls in a generator's block. They are only proposals: the store's
// conditional insert is what keeps a code from being given twice.
package strategy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"sync"
	"time"
)

// In ASCII order, so that codes of one length sort as their numbers do.
const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// Random returns 12 characters, which hold 71 bits.
func Random() string {
	var noise Noise // so long that the remainder has no bias to speak of
	rand.Read(noise[:])
	return noise.Random()
}

// Hash returns 10 characters that only the holder of secret can work out. After a collision, the
// next salt gives the next proposal. Changing this function would duplicate every hashed link.
func Hash(secret [32]byte, owner, destination string, salt int) string {
	input := []byte("hash strategy\x00")
	input = binary.BigEndian.AppendUint32(input, uint32(salt))
	input = binary.BigEndian.AppendUint32(input, uint32(len(owner)))
	mac := hmac.New(sha256.New, secret[:])
	mac.Write(append(input, owner+destination...))
	return base62(mac.Sum(nil), 10)
}

// Snowflake makes codes of 11 characters that sort by time: 42 bits of milliseconds since 2025,
// 12 of a counter, and 10 that are random where others have a worker id, which needs coordination.
type Snowflake struct {
	mu   sync.Mutex
	tick uint64 // the time and counter of the last code
}

const snowflakeEpoch = 1_735_689_600_000

// Next returns a code above all earlier ones. While the clock is behind, the counter runs on.
func (s *Snowflake) Next(now time.Time) string {
	var noise Noise
	rand.Read(noise[:])
	return noise.Snowflake(s.Reserve(now, 1))
}

// Reserve returns the first of n ticks that no other call gets.
func (s *Snowflake) Reserve(now time.Time, n int) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := max(s.tick+1, uint64(max(now.UnixMilli()-snowflakeEpoch, 0))<<12)
	s.tick = first + uint64(n) - 1
	return first
}

// Noise is the chance in a code. A create that may be repeated brings its own, to get the same code again.
type Noise [32]byte

// Random is the code of that strategy.
func (n Noise) Random() string { return base62(n[:], 12) }

// Snowflake is the code of that strategy, for a tick from Reserve.
func (n Noise) Snowflake(tick uint64) string {
	return base62(binary.BigEndian.AppendUint64(nil, tick<<10|uint64(binary.BigEndian.Uint16(n[:])>>6)), 11)
}

// base62 returns the last width digits of a big-endian number.
func base62(number []byte, width int) string {
	n, base, digit := new(big.Int).SetBytes(number), big.NewInt(int64(len(digits))), new(big.Int)
	code := make([]byte, width)
	for i := width - 1; i >= 0; i-- {
		n.QuoRem(n, base, digit)
		code[i] = digits[digit.Int64()]
	}
	return string(code)
}
