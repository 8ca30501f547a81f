package main

import "github.com/spf13/pflag"

func (f *serveFlags) addOIDCFlags(flags *pflag.FlagSet) {
	oidc := &f.node.API.OIDC
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "`URL` of the console's OpenID Connect provider")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "hopring's `id` at the provider")
	flags.StringVar(&oidc.ClientSecret, "oidc-client-secret", "", "hopring's `secret` at the provider")
	flags.StringSliceVar(&oidc.ConsoleURLs, "oidc-console-url", nil, "redirect `URLs` registered with the provider (default: /console/ under --base-url)")
	flags.StringSliceVar(&oidc.Admins, "oidc-admins", nil, "`values` of --oidc-role-claim for admins")
	flags.StringSliceVar(&oidc.Users, "oidc-users", nil, "`values` of --oidc-role-claim for users")
	flags.StringSliceVar(&oidc.Viewers, "oidc-viewers", nil, "`values` of --oidc-role-claim for viewers of all links")
	flags.StringVar(&oidc.RoleClaim, "oidc-role-claim", "", "`claim` with the role, such as realm_access.roles (default groups)")
	flags.StringVar(&oidc.OwnerClaim, "oidc-owner-claim", "", "`claim` that names links' owner (default email, if verified)")
	flags.StringSliceVar(&oidc.Scopes, "oidc-scopes", nil, "`scopes` besides openid (default: email, profile, and the role claim's if offered)")
	flags.DurationVar(&oidc.Session, "oidc-session", 0, "how long a sign-in lasts, up to 7d (default 12h)")
}
