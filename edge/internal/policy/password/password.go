// Package password hashes and checks links' passwords, within a bounded share of the CPU.
//
// A node keeps a keyed digest of each right password that it has seen. Without that, a crowd would queue
// for bcrypt, and use up the link's attempts with the right password. A guess asks the rate limit once
// whether it is right or wrong, so a limit that is reached gives nothing away.
package password

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/singleflight"
	"golang.org/x/text/unicode/norm"

	"hopring/internal/fair"
)

const (
	// MaxBytes is all that bcrypt reads.
	MaxBytes = 72
	// cost is about 60 ms. An imported hash may have maxCost, which is four times that.
	cost, maxCost = 10, 12
	// cpuPart is the part of the node's cores that hashing may take, one in so many.
	cpuPart  = 4
	patience = 5 * time.Second
	// maxRest is enough for maxCost on one core. A hash that took longer was waiting for the CPU, not using it.
	maxRest = time.Second
	// remembered bounds the links whose password a node can check without hashing.
	remembered = 1 << 14
)

var (
	// ErrBusy means that a password was not hashed in time.
	ErrBusy = errors.New("the node has too many passwords to hash just now")
	// ErrLimited means that Attempts refused.
	ErrLimited = errors.New("too many wrong passwords")

	hashSyntax = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)
)

// Clean returns a password as it is hashed. Keyboards differ in how they compose accents.
func Clean(raw string) (string, error) {
	password := norm.NFC.String(raw)
	switch {
	case password == "" || len(password) > MaxBytes:
		return "", fmt.Errorf("must have 1 to %d bytes, and has %d; null removes a password", MaxBytes, len(password))
	case strings.ContainsFunc(password, unicode.IsControl):
		return "", errors.New("contains a control character, which nobody could type into the form")
	}
	return password, nil
}

// CheckHash accepts none, or one that this node would be willing to compute.
func CheckHash(hash string) (string, error) {
	if c, err := bcrypt.Cost([]byte(hash)); hash != "" && (err != nil || c > maxCost || !hashSyntax.MatchString(hash)) {
		return "", fmt.Errorf("must be a bcrypt hash with a cost of at most %d", maxCost)
	}
	return hash, nil
}

// A Hasher takes turns between the clients that its contexts name (package fair).
type Hasher struct {
	turns *fair.Queue
	// rest is how long a turn stays taken after a hash, as a multiple of the hash's time.
	rest float64
	// right has, by hash, a quick digest of the password that was found to match it.
	right   *lru.Cache[string, string]
	key     string
	flights singleflight.Group
}

// New returns a Hasher that has no goroutine of its own.
func New() *Hasher { return newHasher(runtime.GOMAXPROCS(0)) }

func newHasher(cores int) *Hasher {
	width := max(cores/cpuPart, 1)
	h := &Hasher{
		turns: fair.New(width, func(fair.Client, int) fair.Terms {
			return fair.Terms{Share: float64(max(width/2, 1)), Patience: patience}
		}),
		rest: max(float64(width*cpuPart)/float64(cores)-1, 0), key: rand.Text(),
	}
	h.right, _ = lru.New[string, string](remembered) // fails only for a size below 1
	return h
}

func (h *Hasher) inTurn(ctx context.Context, hash func()) error {
	if ctx.Err() != nil {
		return ErrBusy
	}
	leave, err := h.turns.Enter(ctx, 1)
	if err != nil {
		return ErrBusy
	}
	defer func(began time.Time) {
		time.AfterFunc(min(time.Duration(h.rest*float64(time.Since(began))), maxRest), leave)
	}(time.Now())
	hash()
	return nil
}

// Hash takes a password from Clean. A hash cannot be stopped, so on a starved node it may outlast ctx.
// That too is ErrBusy, or the write that follows would run out of time and blame the store.
func (h *Hasher) Hash(ctx context.Context, password string) (string, error) {
	var hash []byte
	var failure error
	if err := h.inTurn(ctx, func() { hash, failure = bcrypt.GenerateFromPassword([]byte(password), cost) }); err != nil || ctx.Err() != nil {
		return "", ErrBusy
	}
	return string(hash), failure
}

// Attempts reports whether one more may be made. It counts that attempt unless it is free.
type Attempts func(free bool) bool

// Check reports whether a guess is the password. Once a node has seen the right one, it hashes no more
// and counts only wrong ones, so a crowd that knows it neither waits nor locks itself out. The answer to
// any guess still depends on attempts, so a limit that is reached gives nothing away.
func (h *Hasher) Check(ctx context.Context, hash, guess string, attempts Attempts) (bool, error) {
	guess, malformed := Clean(guess)
	mac := hmac.New(sha256.New, []byte(h.key))
	mac.Write([]byte(hash + guess))
	digest := string(mac.Sum(nil))
	for {
		if known, ok := h.right.Get(hash); ok || malformed != nil {
			right := ok && hmac.Equal([]byte(known), []byte(digest))
			if !attempts(right) {
				return false, ErrLimited
			}
			return right, nil
		}
		led := false
		right, err, _ := h.flights.Do(digest, func() (any, error) {
			if h.right.Contains(hash) {
				return false, nil // an earlier flight has just landed
			}
			led = true
			return h.compare(ctx, hash, guess, digest, attempts)
		})
		if led {
			return right.(bool), err
		}
	}
}

func (h *Hasher) compare(ctx context.Context, hash, guess, digest string, attempts Attempts) (right bool, err error) {
	if ctx.Err() != nil {
		return false, ErrBusy
	} else if !attempts(false) {
		return false, ErrLimited
	}
	err = h.inTurn(ctx, func() { right = bcrypt.CompareHashAndPassword([]byte(hash), []byte(guess)) == nil })
	if right {
		h.right.Add(hash, digest)
	}
	return right, err
}
