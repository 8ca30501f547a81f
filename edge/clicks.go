package edge

import (
	"context"

	"github.com/valyala/fasthttp"
)

// ClicksConfig describes how clicks are counted.
type ClicksConfig struct{}

type nodeClicks struct{}

func (n *Node) startClicks(context.Context) error        { return nil }
func (n *Node) recordClick(*fasthttp.RequestCtx, []byte) {}
