// Package hopring holds the files at the top of the repository that the binary embeds.
package hopring

import _ "embed"

// Schema is the text of schema.cql.
//
//go:embed schema.cql
var Schema string
