package edge

import (
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/clientip"
)

// PolicyConfig describes who is limited and what is blocked.
type PolicyConfig struct{}

type nodePolicy struct{ proxies clientip.Proxies }

func (n *Node) startPolicy() error                      { return nil }
func (n *Node) blocked([]byte) bool                     { return false }
func (n *Node) limitRedirect(*fasthttp.RequestCtx) bool { return false }
