// Package signin learns who someone is from an OpenID Connect provider, by the code flow with PKCE.
//
// No node remembers a sign-in, and there is no cookie. The tab that begins one keeps a sealed ticket,
// from which any node derives the state, the nonce and the verifier. A code is of no use without the
// ticket, and another site can put none into the tab.
package signin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"hopring/edge/internal/policy/auth"
	"hopring/internal/wire"
)

// ticketLife leaves time to find a second factor.
const ticketLife = 15 * time.Minute

// A Flow begins and finishes sign-ins. Its errors are each a *wire.Problem, for whoever is signing in.
type Flow struct {
	cfg       Config
	seal      auth.Seal
	now       func() time.Time
	log       *slog.Logger
	http      *http.Client
	discovery discovery
	faults    rate.Sometimes
}

// New returns a flow for a Config that has passed Check, and has its ConsoleURLs.
func New(cfg Config, seal auth.Seal, now func() time.Time, log *slog.Logger) *Flow {
	return &Flow{cfg: cfg.WithDefaults(), seal: seal, now: now, log: log, http: newClient(), faults: rate.Sometimes{Interval: time.Second}}
}

type ticket struct {
	Seed    string    `json:"seed"`
	Console string    `json:"console"`
	Until   time.Time `json:"until"`
}

// Begin returns where to send a browser that has the console open at an address.
func (f *Flow) Begin(console string) (wire.SignInStart, error) {
	// A provider that matches loosely could otherwise be told to send the code to a short link.
	i := slices.IndexFunc(f.cfg.ConsoleURLs, func(own string) bool {
		u, err := whatwg.Parse(own)
		return own == console || err == nil && u.Href(false) == console
	})
	if i < 0 {
		return wire.SignInStart{}, wire.Invalidf("console_url", "to sign in this way, open the console at %s, or have an admin add this address to --oidc-console-url", f.cfg.ConsoleURLs[0])
	}
	p, err := f.provider()
	if err != nil {
		return wire.SignInStart{}, f.unavailable(err)
	}
	t := ticket{Seed: rand.Text(), Console: f.cfg.ConsoleURLs[i], Until: f.now().Add(ticketLife)}
	sealed, err := f.seal.Wrap("ticket", t)
	return wire.SignInStart{Ticket: sealed, URL: p.client.AuthCodeURL(f.seal.Derive("state", t.Seed),
		t.redirect(), oidc.Nonce(f.seal.Derive("nonce", t.Seed)), oauth2.S256ChallengeOption(f.seal.Derive("verifier", t.Seed)))}, err
}

func (t ticket) redirect() oauth2.AuthCodeOption {
	return oauth2.SetAuthURLParam("redirect_uri", t.Console)
}

// Finish returns whom the provider vouches for.
func (f *Flow) Finish(ctx context.Context, in wire.SignInEnd) (wire.Identity, error) {
	var t ticket
	switch {
	case !f.seal.Unwrap("ticket", in.Ticket, &t) || !hmac.Equal([]byte(in.State), []byte(f.seal.Derive("state", t.Seed))):
		return wire.Identity{}, wire.Problemf(http.StatusBadRequest, "this is not the sign-in that was begun here; sign in again")
	case f.now().After(t.Until):
		return wire.Identity{}, wire.Problemf(http.StatusBadRequest, "the sign-in took more than %.0f minutes; sign in again", ticketLife.Minutes())
	case in.Code == "":
		return wire.Identity{}, wire.Invalidf("code", "is missing")
	}
	p, err := f.provider()
	if err != nil {
		return wire.Identity{}, f.unavailable(err)
	}
	ctx = oidc.ClientContext(ctx, f.http)
	tokens, err := p.client.Exchange(ctx, in.Code, t.redirect(), oauth2.VerifierOption(f.seal.Derive("verifier", t.Seed)))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of its answer may quote the request, secret and all.
		if refusal.ErrorCode == "invalid_grant" {
			return wire.Identity{}, wire.Problemf(http.StatusBadRequest, "the provider refused the code, as it does one that is old or used; sign in again")
		}
		err = fmt.Errorf("it answered %d %.40q; check --oidc-client-id and --oidc-client-secret", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	if err != nil {
		return wire.Identity{}, f.unavailable(err)
	}
	who, err := f.person(ctx, p, tokens, f.seal.Derive("nonce", t.Seed))
	if err != nil {
		return wire.Identity{}, err
	}
	return f.cfg.identify(who)
}

// person returns what the ID token says, and where that is not enough, what the provider adds on request.
func (f *Flow) person(ctx context.Context, p *provider, tokens *oauth2.Token, nonce string) (person, error) {
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.verifier.Verify(ctx, raw)
	if err != nil && strings.Contains(err.Error(), "signature: fetching keys") { // the library keeps only the words
		return person{}, f.unavailable(err)
	} else if err != nil {
		return person{}, f.invalid(err)
	}
	var said claims
	switch err := token.Claims(&said); {
	case err != nil:
		return person{}, f.invalid(err)
	case token.Nonce != nonce:
		return person{}, f.invalid(errors.New("its ID token has another sign-in's nonce"))
	case token.Subject == "":
		return person{}, f.invalid(errors.New("its ID token has no subject"))
	case len(token.Audience) > 1 && said["azp"] != f.cfg.ClientID:
		return person{}, f.invalid(errors.New("its ID token was issued to another client"))
	}
	who := person{subject: token.Subject, sources: []claims{said}}
	if f.cfg.knowsEnough(who) || p.UserInfoEndpoint() == "" {
		return who, nil
	}
	var more claims
	info, err := p.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return person{}, f.unavailable(err)
	} else if err != nil || info.Claims(&more) != nil || info.Subject != token.Subject {
		// The error may quote the access token.
		return person{}, f.invalid(errors.New("its userinfo endpoint refused, or did not describe the ID token's subject"))
	}
	who.sources = append(who.sources, more)
	return who, nil
}

func (f *Flow) unavailable(cause error) error {
	f.warn(cause)
	return wire.Problemf(http.StatusServiceUnavailable, "the sign-in provider cannot be used just now, and the node's log has the cause; try again, or sign in with a key")
}

func (f *Flow) invalid(cause error) error {
	f.warn(cause)
	return wire.Problemf(http.StatusForbidden, "the provider's answer could not be verified, and the node's log has the cause")
}

func (f *Flow) warn(cause error) {
	f.faults.Do(func() {
		text := strings.ReplaceAll(cause.Error(), f.cfg.ClientSecret, "(the secret)")
		f.log.Warn("a sign-in failed at the provider", "issuer", f.cfg.Issuer, "error", fmt.Sprintf("%.500s", text))
	})
}
