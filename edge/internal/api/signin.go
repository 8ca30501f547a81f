package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"hopring/edge/internal/policy/auth"
	"hopring/edge/internal/policy/signin"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/fair"
	"hopring/internal/feature"
	"hopring/internal/wire"
)

const (
	// signInTimeout covers a wait for a turn and three calls to the provider, within the console's patience.
	signInTimeout = 18 * time.Second
	// So many sign-ins may be with the provider at once, and so many of one address.
	maxSignIns, addressSignIns = 16, 4
)

// sso is what only a node with a provider has.
type sso struct {
	flow     *signin.Flow
	sessions *auth.Sessions
	turns    *fair.Queue
	provider string
}

func newSSO(c Config) *sso {
	cfg := c.OIDC.WithDefaults()
	if cfg.Issuer == "" {
		return nil
	}
	// A change of any of these ends every session, so none outlives the rules that let it in.
	sorted := func(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
	seal := auth.Seal{Node: c.Core, Settings: fmt.Sprintf("%q %q %q %q",
		[]string{c.AdminKey, cfg.ClientSecret, cfg.Issuer, cfg.ClientID, cfg.RoleClaim, cfg.OwnerClaim}, sorted(cfg.Admins), sorted(cfg.Users), sorted(cfg.Viewers))}
	issuer, _ := url.Parse(cfg.Issuer) // Check has parsed it
	return &sso{
		flow: signin.New(cfg, seal, c.Core.Now, c.Log), sessions: auth.NewSessions(c.Core, seal, cfg.Session), provider: issuer.Host,
		turns: fair.New(maxSignIns, func(fair.Client, int) fair.Terms { return fair.Terms{Share: addressSignIns, Patience: 3 * time.Second} }),
	}
}

func (s *Server) mountSignIn() {
	s.sso = newSSO(s.cfg)
	s.add(
		route{method: http.MethodGet, path: wire.SignInPath, access: public, load: light, handle: s.offerSignIn},
		route{method: http.MethodPost, path: wire.SignInPath, access: public, harmless: true, load: light, maxBody: smallBody, handle: s.withProvider(s.beginSignIn)},
		route{method: http.MethodPost, path: wire.SessionPath, access: public, harmless: true, load: light, maxBody: smallBody, timeout: signInTimeout, handle: s.withProvider(s.finishSignIn)},
		route{method: http.MethodDelete, path: wire.SessionPath, access: anyKey, harmless: true, load: light, handle: s.signOut},
		route{method: http.MethodDelete, path: wire.SessionsPath, class: ClassAdmin, query: []string{"owner"}, handle: s.endSessions},
	)
}

func noProvider() error {
	return wire.Problemf(http.StatusNotFound, "nobody signs in through a provider here, as this node runs without --oidc-issuer")
}

func (s *Server) forgetRevoked(id string) {
	if s.keys.Forget(id); s.sso != nil {
		s.sso.sessions.Forget(id)
	}
}

// checkToken returns whose a key or a session is.
func (s *Server) checkToken(r *Request, token string) (wire.Key, error) {
	if s.sso == nil || !auth.IsSession(token) {
		key, terms, err := s.keys.Check(r.Ctx, token)
		return wire.Key{Identity: identityOf(key), KeyTerms: terms}, err
	}
	session, err := s.sso.sessions.Check(r.Ctx, token)
	if errors.Is(err, auth.ErrEnded) {
		return wire.Key{}, wire.Problemf(http.StatusUnauthorized, "%v", err)
	} else if err != nil {
		return wire.Key{}, err
	}
	r.session = &session
	return wire.Key{Identity: session.Who, KeyTerms: s.sso.sessions.Terms(session)}, nil
}

func (s *Server) offerSignIn(r *Request) error {
	var offer wire.SignInOffer
	if s.sso != nil {
		offer.Provider = s.sso.provider
	}
	return r.reply(http.StatusOK, offer)
}

// withProvider bounds a step of signing in, which anyone may ask for.
func (s *Server) withProvider(step func(*Request) error) func(*Request) error {
	return func(r *Request) error {
		if s.sso == nil {
			return noProvider()
		}
		// An earlier release would refuse the session, and the console then give it up.
		if err := allow(r.Ctx, feature.Catalog{feature.SignIn}, s.gate.Check); err != nil {
			return err
		}
		var address netip.Addr
		if s.Address != nil {
			address = s.Address(r)
		}
		network, _ := address.Prefix(min(address.BitLen(), 64)) // one host may have a whole /64
		leave, err := s.sso.turns.Enter(fair.As(r.Ctx, fair.Client{ID: network.String()}), 1)
		if err != nil {
			p := wire.Problemf(http.StatusTooManyRequests, "too many sign-ins are waiting for the provider")
			p.RetryAfter = time.Second
			return p
		}
		defer leave()
		return step(r)
	}
}

func (s *Server) beginSignIn(r *Request) error {
	var in wire.NewSignIn
	if err := r.decode(&in); err != nil {
		return err
	}
	start, err := s.sso.flow.Begin(in.ConsoleURL)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, start)
}

func (s *Server) finishSignIn(r *Request) error {
	var in wire.SignInEnd
	if err := r.decode(&in); err != nil {
		return err
	}
	// Whoever keeps failing gets no more calls to the provider.
	if err := s.charge(r, ClassLogin, 0); err != nil {
		return err
	}
	who, err := s.sso.flow.Finish(r.Ctx, in)
	if wire.StatusOf(err)/100 == 4 {
		_ = s.charge(r, ClassLogin, 1) // this attempt has its answer
	}
	if err != nil {
		return err
	}
	session, token, err := s.sso.sessions.Begin(who)
	if err != nil {
		return err
	}
	s.log.Info("signed in", "id", who.ID, "name", who.Name, "role", who.Role, "owner", who.Owner)
	return r.reply(http.StatusCreated, wire.Key{Identity: who, KeyTerms: s.sso.sessions.Terms(session), Key: token, CreatedAt: session.Began})
}

func (s *Server) signOut(r *Request) error {
	if r.session == nil {
		return wire.Problemf(http.StatusBadRequest, "this is a key, and no session; an admin can revoke it")
	}
	if err := s.sso.sessions.End(r.Ctx, *r.session); err != nil {
		return err
	}
	s.log.Info("signed out", "id", r.Caller.ID, "name", r.Caller.Name)
	return r.noContent()
}

func (s *Server) endSessions(r *Request) error {
	owner := r.query("owner")
	if s.sso == nil {
		return noProvider()
	} else if err := validate.Owner(owner); err != nil {
		return invalid("owner", err)
	}
	// No list of sessions could show that a misspelt owner has none, so what cannot have any is refused.
	owner, ok := signin.SpellOwner(owner)
	if !ok {
		return wire.Invalidf("owner", "someone who signs in has an e-mail address for an owner, or one that starts with sso:")
	}
	if err := s.audit(r, s.sso.sessions.EndOwners(r.Ctx, owner), "owner.sign-out", owner, ""); err != nil {
		return err
	}
	return r.noContent()
}
