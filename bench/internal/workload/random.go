package workload

import "math"

// dice is SplitMix64. Each request rolls its own, so what it asks for depends on the seed and its
// number alone, and not on which connection sends it.
type dice uint64

func newDice(seed, request uint64) dice {
	d := dice(seed)
	d = dice(d.roll() ^ request)
	return dice(d.roll())
}

func (d *dice) roll() uint64 {
	*d += 0x9e3779b97f4a7c15
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) fraction() float64 { return float64(d.roll()>>11) / (1 << 53) }

func (d *dice) below(n int) int { return int(d.roll() % uint64(n)) }

// zipf draws ranks by Hörmann and Derflinger's rejection-inversion. The one in math/rand cannot
// take an exponent of 1 or less, and web traffic has one.
type zipf struct{ s, n, low, high float64 }

func newZipf(n int, s float64) zipf {
	z := zipf{s: s, n: float64(n)}
	z.low, z.high = z.area(1.5)-1, z.area(z.n+0.5)
	return z
}

// area is the integral of x to the power -s, from 1.
func (z zipf) area(x float64) float64 {
	if z.s == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.s)*math.Log(x)) / (1 - z.s)
}

func (z zipf) inverse(area float64) float64 {
	if z.s == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p(area*(1-z.s)) / (1 - z.s))
}

// draw returns a rank from 0 to n-1.
func (z zipf) draw(d *dice) int {
	for {
		u := z.low + d.fraction()*(z.high-z.low)
		x := z.inverse(u)
		k := min(max(math.Round(x), 1), z.n)
		if x >= k || u >= z.area(k+0.5)-math.Exp(-z.s*math.Log(k)) {
			return int(k) - 1
		}
	}
}
