package ml

import "math"

// gaussian is the running weighted mean and variance of a number.
type gaussian struct {
	weight, mean float64
	// squares is the weighted sum of squared distances from the mean.
	squares float64
}

func (g *gaussian) add(x, weight float64) {
	total := g.weight + weight
	distance, share := x-g.mean, weight/total
	g.mean += distance * share
	g.squares += distance * distance * share * g.weight
	g.weight = total
}

// below estimates the weight of the values up to x.
func (g *gaussian) below(x float64) float64 {
	if g.squares <= 0 {
		if x < g.mean {
			return 0
		}
		return g.weight
	}
	return g.weight * math.Erfc((g.mean-x)/math.Sqrt(2*g.squares/g.weight)) / 2
}

func (g *gaussian) transfer(c *Codec) { c.Float(&g.weight, &g.mean, &g.squares) }
