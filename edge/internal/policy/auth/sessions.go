package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"hopring/internal/fair"
	"hopring/internal/wire"
)

// MaxSessionLife is also how long the store remembers that a session was ended.
const MaxSessionLife = 7 * 24 * time.Hour

// sessionPrefix makes a token that the first release refuses by its shape. The console knows it too.
const sessionPrefix = "hr_session_"

// ErrEnded refuses a session that was real.
var ErrEnded = errors.New("the session has ended; sign in again")

// SessionNode is what Sessions needs of the node that it serves.
type SessionNode interface {
	Node
	Now() time.Time
	// EndSessions records, for a while, that those with an id have ended now.
	EndSessions(ctx context.Context, id string, keep time.Duration) error
	// SessionsEnded returns when that last happened, or the zero time.
	SessionsEnded(ctx context.Context, id string) (time.Time, error)
}

// A Session is someone's stay after signing in. All of it is in its token and only its end is stored,
// so signing in needs no write and leaves nothing to clear away.
type Session struct {
	// Who has the same id in each of a person's sessions, which so have one share of a node.
	Who   wire.Identity `json:"who"`
	ID    string        `json:"id"`
	Began time.Time     `json:"began"`
}

// Sessions makes sessions and checks them. Its Forget must hear of every revocation in the journal.
type Sessions struct {
	*memory[time.Time]
	node SessionNode
	seal Seal
	life time.Duration
}

// NewSessions returns Sessions that each last for life, and that work wherever the seal is the same.
func NewSessions(node SessionNode, seal Seal, life time.Duration) *Sessions {
	return &Sessions{memory: newMemory[time.Time](node), node: node, seal: seal, life: life}
}

// IsSession reports whether token looks like a session's.
func IsSession(token string) bool {
	return strings.HasPrefix(token, sessionPrefix) && len(token) > sha256.Size
}

// Begin returns a new session and its token.
func (s *Sessions) Begin(who wire.Identity) (Session, string, error) {
	session := Session{Who: who, ID: "session-" + rand.Text(), Began: s.node.Now().UTC()}
	token, err := s.seal.Wrap("session", session)
	return session, sessionPrefix + token, err
}

// Terms are those of a key that is like the session. A viewer has no links of its own to see.
func (s *Sessions) Terms(session Session) wire.KeyTerms {
	return wire.KeyTerms{AllOwners: session.Who.Role == wire.RoleViewer, ExpiresAt: session.Began.Add(s.life).Truncate(time.Millisecond)}
}

// Check returns the session whose token this is. An error other than ErrRefused and ErrEnded is the store's.
func (s *Sessions) Check(ctx context.Context, token string) (Session, error) {
	var session Session
	if !s.seal.Unwrap("session", strings.TrimPrefix(token, sessionPrefix), &session) {
		return Session{}, ErrRefused
	}
	if s.Terms(session).Expired(s.node.Now()) {
		return Session{}, ErrEnded
	}
	ctx = fair.As(ctx, fair.Client{ID: session.Who.ID})
	// Its own end counts whatever the clocks say.
	own, err := s.ended(ctx, session.ID)
	if err != nil {
		return Session{}, err
	}
	owners, err := s.ended(ctx, ownersID(session.Who.Owner))
	if err != nil {
		return Session{}, err
	} else if !own.IsZero() || !owners.Before(session.Began) {
		return Session{}, ErrEnded
	}
	return session, nil
}

func (s *Sessions) ended(ctx context.Context, id string) (time.Time, error) {
	if at, _, fresh := s.recall(id); fresh {
		return at, nil
	}
	return s.learn(id, func() (time.Time, error) { return s.node.SessionsEnded(ctx, id) })
}

// End ends one session at every node.
func (s *Sessions) End(ctx context.Context, session Session) error {
	return s.node.EndSessions(ctx, session.ID, MaxSessionLife)
}

// EndOwners ends all that an owner has begun so far.
func (s *Sessions) EndOwners(ctx context.Context, owner string) error {
	return s.node.EndSessions(ctx, ownersID(owner), MaxSessionLife)
}

// ownersID keeps the owner's name out of the journal, which is never erased.
func ownersID(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return "sessions-" + hex.EncodeToString(sum[:16])
}
