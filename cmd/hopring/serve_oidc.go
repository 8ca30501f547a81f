package main

import "github.com/spf13/pflag"

func (f *serveFlags) addOIDCFlags(flags *pflag.FlagSet) {
	oidc := &f.node.API.OIDC
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "`URL` of an OpenID Connect provider through which people sign in to the console")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "hopring's `id` at the provider")
	flags.StringVar(&oidc.ClientSecret, "oidc-client-secret", "", "its `secret`; HOPRING_OIDC_CLIENT_SECRET keeps it out of the process list")
	flags.StringSliceVar(&oidc.ConsoleURLs, "oidc-console-url", nil, "the console's `URLs`, which the provider has as redirect URIs (default: /console/ under --base-url)")
	flags.StringSliceVar(&oidc.Admins, "oidc-admins", nil, "`values` of --oidc-role-claim that make an admin")
	flags.StringSliceVar(&oidc.Users, "oidc-users", nil, "`values` that make a user")
	flags.StringSliceVar(&oidc.Viewers, "oidc-viewers", nil, "`values` that make a viewer of every owner's links")
	flags.StringVar(&oidc.RoleClaim, "oidc-role-claim", "", "`claim` that gives the role, or a path such as realm_access.roles (default groups)")
	flags.StringVar(&oidc.OwnerClaim, "oidc-owner-claim", "", "`claim` that names the owner of someone's links (default email, which must be verified)")
	flags.StringSliceVar(&oidc.Scopes, "oidc-scopes", nil, "`scopes` to ask for besides openid (default: email, profile, and the role's claim if the provider has such a scope)")
	flags.DurationVar(&oidc.Session, "oidc-session", 0, "how long a sign-in lasts, up to 7d (default 12h)")
}
