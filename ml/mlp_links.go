package ml

import (
	"iter"
	"math"
)

// Network is a learner of layers of units.
type Network interface {
	// links yields each weight, with the names that model has for its ends.
	links(model *Model, yield func(Link) bool)
}

// Link is a weight of a [Network]. Names that do not apply are nil, and numbers NaN.
type Link struct {
	// Layer is the one that it leaves: 0 for the features, and then the hidden ones.
	Layer int
	// Unit is where it starts in a hidden layer, from 1. In layer 0 it starts at a Feature, which is
	// a standardized number or has a Category. A bias starts at neither.
	Unit              int
	Feature, Category *string
	// It ends at ToUnit of the next layer, from 1, or else at an Output: a class, "estimate" or "noise".
	ToUnit int
	Output *string
	Weight float64
	// Deviation is that of a posterior. Vote is the layer's share of a prediction, on a link to an Output.
	Deviation, Vote float64
}

// Links returns the weights of a learner that is a [Network], layer by layer, and those of its outputs last.
func (m *Model) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		if network, ok := m.serving().(Network); ok {
			network.links(m, yield)
		}
	}
}

func (m *mlp) links(model *Model, yield func(Link) bool) {
	more := true
	// fan yields n weights of g from start on, which differ only in the unit that they lead to.
	fan := func(link Link, g *weightGroup, start, n int) {
		for i := 0; i < n && more; i++ {
			link.Weight, link.Deviation = g.weights[start+i], m.deviation(g, start+i)
			if link.Output == nil {
				link.ToUnit, link.Vote = i+1, math.NaN()
			}
			more = yield(link)
		}
	}
	for depth, l := range m.layers {
		for i := range l.In {
			link := Link{Layer: depth, Unit: i + 1}
			if depth == 0 {
				link = Link{Feature: &model.spec.Features[m.scaler.numbers[i]].Name}
			}
			fan(link, &m.trunk, l.Start+i*l.Out, l.Out)
		}
		if depth == 0 {
			for i, feature := range m.scaler.categories {
				for c := range min(len(m.embeddings[i]), model.categories[feature].len()) {
					fan(Link{Feature: &model.spec.Features[feature].Name, Category: &model.categories[feature].names[c]}, &m.embeddings[i][c], 0, l.Out)
				}
			}
		}
		fan(Link{Layer: depth}, &m.trunk, l.End()-l.Out, l.Out)
	}
	for o, name := range m.outputNames(model) {
		for h, head := range m.heads {
			for i := range head.In + 1 { // the last is the bias
				fan(Link{Layer: m.under(h), Unit: (i + 1) % (head.In + 1), Output: &name, Vote: m.votes[h]}, &m.outputs[o], head.Start+i, 1)
			}
		}
	}
}

func (m *mlp) outputNames(model *Model) (names []string) {
	if m.regressor {
		return []string{"estimate", "noise"}[:len(m.outputs)]
	}
	for class := range min(len(m.outputs), model.classes.len()) {
		names = append(names, model.ClassName(class))
	}
	return names
}

// deviation returns that of the i-th weight of g, or NaN if the network keeps none.
func (m *mlp) deviation(g *weightGroup, i int) float64 {
	switch {
	case m.kind != bayesianMLP:
		return math.NaN()
	case g.adam.Steps == 0:
		return math.Sqrt(1.0 / priorPrecision)
	}
	return math.Sqrt(m.variances(g).of(i))
}
