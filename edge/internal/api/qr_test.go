package api

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"

	"hopring/internal/wire"
)

func TestQRCodesDecode(t *testing.T) {
	h := newHarness(t)
	for _, alias := range []string{"a", "docs/茶", strings.Repeat("𠀀", 128)} {
		link := h.Create(to(`"custom_alias":"` + alias + `"`))
		path := wire.LinkPath(alias) + "/qr"
		bitmap := must(png.Decode(bytes.NewReader(h.Do("GET", path, "").Want(200).Body)))
		if bitmap.Bounds().Dx() != 512 {
			t.Errorf("the PNG is %v", bitmap.Bounds())
		}
		for format, img := range map[string]image.Image{"png": bitmap, "svg": rasterize(t, h.Do("GET", path+"?format=svg&size=100", "").Want(200).Body)} {
			if got := scanQR(img); got != link.ShortURL {
				t.Errorf("%s of %.20s: got %s", format, alias, got)
			}
		}
	}
	h.Do("GET", urlsPath+"/a/qr?format=gif", "").Want(400, "png or svg")
	h.Do("GET", urlsPath+"/a/qr?size=100000", "").Want(400, "64 to 2048")
}

func scanQR(img image.Image) string {
	return must(qrcode.NewQRCodeReader().Decode(must(gozxing.NewBinaryBitmapFromImage(img)), nil)).GetText()
}

// rasterize draws an SVG whose path is made of runs one unit high.
func rasterize(t *testing.T, data []byte) image.Image {
	var svg struct {
		ViewBox string `xml:"viewBox,attr"`
		Path    struct {
			D string `xml:"d,attr"`
		} `xml:"path"`
	}
	if err := xml.Unmarshal(data, &svg); err != nil {
		t.Fatal(err)
	}
	const scale = 4
	var x, y, width, back int
	must(fmt.Sscanf(svg.ViewBox, "0 0 %d %d", &x, &y))
	img := image.NewGray(image.Rect(0, 0, x*scale, y*scale))
	draw.Draw(img, img.Bounds(), image.White, image.Point{}, draw.Src)
	for run := range strings.SplitSeq(strings.TrimSuffix(svg.Path.D, "z"), "z") {
		must(fmt.Sscanf(run, "M%d %dh%dv1H%d", &x, &y, &width, &back))
		draw.Draw(img, image.Rect(back*scale, y*scale, (x+width)*scale, (y+1)*scale), image.Black, image.Point{}, draw.Src)
	}
	return img
}
