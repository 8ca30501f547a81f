package console

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

// upload presses a button, and gives a file to the chooser that it opens.
func (b tab) upload(button, content string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "chosen")
	b.ok(os.WriteFile(path, []byte(content), 0o600))
	_, err := chromedp.Call(b.ctx, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	b.ok(err)
	b.await(`settled()`)
	at := b.aim(button)
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	chooser, err := chromedp.Run(ctx, chromedp.WaitEvent(page.FileChooserOpened, func(page.EventFileChooserOpened) bool { return true }, chromedp.MouseClickXY(at[0], at[1])))
	b.ok(err)
	_, err = chromedp.Call(ctx, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: []string{path}, BackendNodeID: chooser.BackendNodeID})
	b.ok(err)
}

func (b tab) managingFiles() {
	downloads := b.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads})
	b.ok(err)
	b.visit("#/domains?name=" + booksInASCII)
	for _, c := range []struct{ file, content, words string }{
		{"assetlinks.json", "{", "This file is not JSON"},
		{"favicon.ico", "text", "This file must be an ICO"},
		{"410.html", "", "This file is empty."},
		{"404.html", strings.Repeat("x", wire.MaxDomainFile+1), "This file is larger than the limit of 64 KiB"},
	} {
		b.upload("Upload "+c.file, c.content)
		b.refused("Upload "+c.file, c.words)
	}
	b.inspect("domain-files-refused")

	for _, c := range []struct {
		file, content, path string
		status              int
	}{
		{"404.html", strings.Repeat("x", wire.MaxDomainFile), "/missing", http.StatusNotFound},
		{"410.html", "<h1>Vorüber</h1>", "", 0},
		{"robots.txt", "User-agent: *\n", "/robots.txt", http.StatusOK},
		{"favicon.ico", "\x89PNG\r\n\x1a\n\xff\x00", "/favicon.ico", http.StatusOK},
		{"apple-app-site-association", "{ \"applinks\": {} }\n", "/.well-known/apple-app-site-association", http.StatusOK},
		{"assetlinks.json", "[ 1.0 ]\n", "/.well-known/assetlinks.json", http.StatusOK},
		{"security.txt", "Contact: mailto:security@example.com\n", "/.well-known/security.txt", http.StatusOK},
	} {
		b.upload("Upload "+c.file, c.content)
		b.sees(c.file + " uploaded")
		if c.path != "" {
			b.answers(booksInASCII, c.path, c.status, c.content)
		}
		b.click("Download " + c.file)
		testenv.Eventually(b, patience, "the very bytes of "+c.file+" to be downloaded", func() bool {
			saved, _ := os.ReadFile(filepath.Join(downloads, c.file))
			return string(saved) == c.content
		})
	}
	b.await(`!$(".error")`)
	b.sees("404.html 64 KiB", "Not found Your 404.html", "It is not shown while the domain has a gone URL")
	b.inspect("domain-files")

	b.upload("Replace 404.html", "<p>Second")
	b.sees("404.html 9 B")
	b.answers(booksInASCII, "/missing", http.StatusNotFound, "<p>Second")
	b.click("Delete security.txt")
	b.click("Delete file")
	b.focusIs("Upload security.txt")
	b.answers(booksInASCII, "/.well-known/security.txt", http.StatusNotFound, "")

	b.visit("#/domains?name=default")
	b.upload("Upload robots.txt", "# ours\n")
	b.sees("robots.txt 7 B")
	b.answers("go.example", "/robots.txt", http.StatusOK, "# ours\n")
}
