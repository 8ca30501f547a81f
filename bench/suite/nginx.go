package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hopring/bench/internal/workload"
)

const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1024; }
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  access_log access.log combined buffer=64k;
  keepalive_requests 1000000000;
  server_tokens off;
  map_hash_max_size 1048576;
  map_hash_bucket_size 256;
  map $uri $destination {
%s  }
  server {
    listen %s%s;
    location / {
      if ($destination = "") { return 404; }
      return 302 $destination;
    }
  }
}
`

// caseless leaves out the rare code that differs from another only in case, which a map refuses.
func caseless(links []workload.Link) []workload.Link {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(links), func(l workload.Link) bool {
		folded := strings.ToLower(l.Code)
		twin := seen[folded]
		seen[folded] = true
		return twin
	})
}

func (s *suite) startNginx(f *fixture) (side, error) { return s.startNginxWith(f, "") }

// startNginxWith puts more text after the address in the listen directive.
func (s *suite) startNginxWith(f *fixture, more string) (side, error) {
	var entries strings.Builder
	for _, l := range caseless(f.links) {
		fmt.Fprintf(&entries, "    %s %s;\n", l.Path(), l.LongURL)
	}
	return s.listen("nginx", func(address string) ([]string, error) {
		nginx, err := exec.LookPath("nginx")
		if err != nil {
			nginx = "/usr/sbin/nginx"
		}
		config := filepath.Join(s.dir, "nginx.conf")
		return []string{nginx, "-e", "stderr", "-p", s.dir, "-c", config}, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, &entries, address, more), 0o600)
	})
}
