package fleet

import "math"

// random is SplitMix64.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n int) int { return int(r.next() % uint64(n)) }
func (r *random) float() float64  { return float64(r.next()>>11) / (1 << 53) }
func (r *random) swing() float64  { return 2*r.float() - 1 }

// factor returns a number between e to the minus and the plus of a reach.
func (r *random) factor(reach float64) float64 { return math.Exp(reach * r.swing()) }
