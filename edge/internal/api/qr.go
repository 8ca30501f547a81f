package api

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"

	"github.com/boombuler/barcode/qr"

	"hopring/internal/wire"
)

// quietZone is the white border that readers need, in modules.
const quietZone = 4

func (s *Server) qr(r *Request) error {
	format := cmp.Or(r.query("format"), "png")
	if format != "png" && format != "svg" {
		return wire.Invalidf("format", "must be png or svg")
	}
	size, err := r.queryInt("size", 512, 64, 2048)
	if err != nil {
		return err
	}
	link, err := s.ownLink(r)
	if err != nil {
		return err
	}
	code, err := qr.Encode(s.shortURL(link.Key), qr.M, qr.Auto)
	if err != nil {
		return wire.Problemf(http.StatusUnprocessableEntity, "the short URL is too long for a QR code")
	}
	if format == "svg" {
		r.HTTP.SetContentType("image/svg+xml")
		writeSVG(r.HTTP, code, size)
		return nil
	}
	r.HTTP.SetContentType("image/png")
	return png.Encode(r.HTTP, enlarge(code, size))
}

// dark reports the colour of a module, counting from the corner of the quiet zone.
func dark(code image.Image, x, y int) bool {
	p := image.Pt(x-quietZone, y-quietZone)
	return p.In(code.Bounds()) && color.GrayModel.Convert(code.At(p.X, p.Y)).(color.Gray).Y < 128
}

// enlarge keeps modules to whole pixels, which scan best, and widens the border with the rest.
func enlarge(code image.Image, size int) image.Image {
	modules := code.Bounds().Dx() + 2*quietZone
	size = max(size, modules)
	scale, margin := size/modules, size%modules/2
	img := image.NewPaletted(image.Rect(0, 0, size, size), color.Palette{color.White, color.Black})
	for y := range modules {
		for x := range modules {
			if dark(code, x, y) {
				for i := range scale * scale {
					img.SetColorIndex(margin+x*scale+i%scale, margin+y*scale+i/scale, 1)
				}
			}
		}
	}
	return img
}

func writeSVG(w io.Writer, code image.Image, size int) {
	modules := code.Bounds().Dx() + 2*quietZone
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
		`<rect width="%[2]d" height="%[2]d" fill="#fff"/><path fill="#000" d="`, size, modules)
	for y := range modules {
		for x := 0; x < modules; x++ {
			start := x
			for dark(code, x, y) {
				x++
			}
			if x > start {
				fmt.Fprintf(w, "M%d %dh%dv1H%dz", start, y, x-start, start)
			}
		}
	}
	fmt.Fprint(w, "\"/></svg>\n")
}
