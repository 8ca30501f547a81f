package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func newDomainsFileCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "file DOMAIN NAME [FILE]",
		Short: "Upload, print or delete one of a domain's files",
		Long: `Upload FILE as one of a domain's files; - is standard input. Without FILE, print the one that the
domain has. A file takes at most 64 KiB. NAME is one of:

  404.html                    the page for a code without a link
  410.html                    the page for an expired, disabled or deleted link
  robots.txt, favicon.ico     served at the top of the domain
  apple-app-site-association  served under /.well-known/, for iOS to open links in an app
  assetlinks.json             the same for Android
  security.txt                served under /.well-known/`,
		Example: `  hopring domains file go.example.com 404.html ./not-found.html
  hopring domains file default robots.txt > robots.txt
  hopring domains file go.example.com 404.html --delete`,
		Args: cobra.RangeArgs(2, 3),
	}
	remove := cmd.Flags().Bool("delete", false, "delete the domain's file")
	cmd.RunE = f.onDomain(func(cmd *cobra.Command, c *client.Client, domain string, args []string) error {
		name := args[0]
		var verb string
		var err error
		switch {
		case strings.ContainsAny(name, `/\`) || strings.Trim(name, ".") == "":
			return usageErrorf("NAME: %q is not a name such as robots.txt; the path of a file to upload comes after it", name)
		case *remove && len(args) == 2:
			return usageErrorf("give FILE or --delete, not both")
		case *remove:
			verb, err = "Deleted", c.DeleteDomainFile(cmd.Context(), domain, name)
		case len(args) == 2:
			verb, err = "Uploaded", uploadDomainFile(cmd, c, domain, name, args[1])
		default:
			return printDomainFile(cmd, c, f.json, wire.ExportedFile{Domain: domain, Name: name})
		}
		if err != nil {
			return err
		} else if f.json {
			return printJSON(cmd, map[string]any{"domain": domain, "name": name, strings.ToLower(verb): true})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), verb, printable(name), "of", shownDomain(domain))
		return err
	})
	return cmd
}

func uploadDomainFile(cmd *cobra.Command, c *client.Client, domain, name, path string) error {
	if path == "-" {
		findTempDir(cmd.Flag("data-dir").Value.String())
	}
	src, err := openSeekable(cmd.Context(), path)
	if err != nil {
		return err
	}
	defer src.Close()
	data, err := io.ReadAll(io.NewSectionReader(src, 0, wire.MaxDomainFile+1))
	if err != nil {
		return err
	} else if len(data) > wire.MaxDomainFile {
		return fmt.Errorf("%s is larger than %d KiB, the limit for a domain's file", path, wire.MaxDomainFile>>10)
	}
	return c.PutDomainFile(cmd.Context(), domain, name, data)
}

func printDomainFile(cmd *cobra.Command, c *client.Client, asJSON bool, file wire.ExportedFile) (err error) {
	if file.Data, err = c.DomainFile(cmd.Context(), file.Domain, file.Name); err != nil {
		return err
	} else if asJSON {
		return printJSON(cmd, file)
	}
	_, err = cmd.OutOrStdout().Write(file.Data)
	return err
}
