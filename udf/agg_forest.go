package udf

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
)

// countForest holds search trees of keys with positive counts. A tree is known
// by its root, and 0 is the empty tree.
//
// They are treaps: each node has a random priority, no lower than those of its
// children. Their depth is therefore logarithmic, whatever the keys and their
// order. Nothing that can be observed depends on their shape.
type countForest[K any] struct {
	order keyOrdering[K]
	nodes arena[countNode[K]]
	// heapBytes is what the keys hold beyond the nodes.
	heapBytes int
}

type countNode[K any] struct {
	key   K
	count int64
	// total is the sum of the counts in the node's tree.
	total int64
	// children are the trees of lesser and of greater keys.
	children [2]int32
	priority uint32
}

// sideOf returns the index of the child that holds keys of the given order.
func sideOf(order int) int {
	if order < 0 {
		return 0
	}
	return 1
}

// insert raises a key's count, and returns the new root.
func (f *countForest[K]) insert(root int32, key K, count int64) int32 {
	if root == 0 {
		id := f.nodes.take()
		n := &f.nodes.items[id]
		n.key, n.count, n.total, n.priority = f.order.keep(n.key, key), count, count, rand.Uint32()
		f.heapBytes += f.order.heapBytes(n.key)
		return id
	}
	f.nodes.items[root].total += count
	order := f.order.compare(key, f.nodes.items[root].key)
	if order == 0 {
		f.nodes.items[root].count += count
		return root
	}
	side := sideOf(order)
	id := f.insert(f.nodes.items[root].children[side], key, count)
	parent, child := &f.nodes.items[root], &f.nodes.items[id]
	if child.priority <= parent.priority {
		parent.children[side] = id
		return root
	}
	parent.children[side], child.children[1-side] = child.children[1-side], root
	parent.total, child.total = parent.total-child.total+f.total(parent.children[side]), parent.total
	return id
}

// remove lowers a key's count, at most to zero, and returns how much of count
// is left over.
func (f *countForest[K]) remove(root *int32, key K, count int64) int64 {
	id := *root
	if id == 0 {
		return count
	}
	n := &f.nodes.items[id]
	if order := f.order.compare(key, n.key); order != 0 {
		left := f.remove(&n.children[sideOf(order)], key, count)
		n.total -= count - left
		return left
	}
	if n.count > count {
		n.count -= count
		n.total -= count
		return 0
	}
	count -= n.count
	*root = f.join(n.children[0], n.children[1])
	f.release(id)
	return count
}

// join makes one tree of two, where all keys of low are less than those of high.
func (f *countForest[K]) join(low, high int32) int32 {
	if low == 0 || high == 0 {
		return low | high
	}
	l, h := &f.nodes.items[low], &f.nodes.items[high]
	if l.priority > h.priority {
		l.total += h.total
		l.children[1] = f.join(l.children[1], high)
		return low
	}
	h.total += l.total
	h.children[0] = f.join(low, h.children[0])
	return high
}

// least returns the least key of a tree that is not empty.
func (f *countForest[K]) least(root int32) K {
	n := &f.nodes.items[root]
	for n.children[0] != 0 {
		n = &f.nodes.items[n.children[0]]
	}
	return n.key
}

// total returns the sum of a tree's counts.
func (f *countForest[K]) total(root int32) int64 {
	if root == 0 {
		return 0
	}
	return f.nodes.items[root].total
}

// at returns the key that has rank others before it, when each is repeated as
// often as its count. The tree is not empty. A rank outside it finds the nearest end.
func (f *countForest[K]) at(root int32, rank int64) K {
	for {
		n := &f.nodes.items[root]
		switch below := f.total(n.children[0]); {
		case rank < below && n.children[0] != 0:
			root = n.children[0]
		case rank-below >= n.count && n.children[1] != 0:
			root, rank = n.children[1], rank-below-n.count
		default:
			return n.key
		}
	}
}

// all yields the keys of a tree in order, with their counts.
func (f *countForest[K]) all(root int32) iter.Seq2[K, int64] {
	return func(yield func(K, int64) bool) { f.visit(root, yield) }
}

func (f *countForest[K]) visit(root int32, yield func(K, int64) bool) bool {
	if root == 0 {
		return true
	}
	n := &f.nodes.items[root]
	return f.visit(n.children[0], yield) && yield(n.key, n.count) && f.visit(n.children[1], yield)
}

// len counts the keys of a tree by visiting them.
func (f *countForest[K]) len(root int32) int64 {
	if root == 0 {
		return 0
	}
	children := f.nodes.items[root].children
	return f.len(children[0]) + 1 + f.len(children[1])
}

// export appends each key in order, followed by its count times sign.
func (f *countForest[K]) export(dst []byte, root int32, sign int64) []byte {
	if root == 0 {
		return dst
	}
	n := &f.nodes.items[root]
	dst = f.export(dst, n.children[0], sign)
	dst = binary.AppendVarint(f.order.export(dst, n.key), sign*n.count)
	return f.export(dst, n.children[1], sign)
}

// fell frees a whole tree.
func (f *countForest[K]) fell(root int32) {
	if root != 0 {
		children := f.nodes.items[root].children
		f.fell(children[0])
		f.fell(children[1])
		f.release(root)
	}
}

func (f *countForest[K]) release(id int32) {
	f.heapBytes -= f.order.heapBytes(f.nodes.items[id].key)
	f.nodes.release(id)
}

func (f *countForest[K]) size() int { return f.nodes.size() + f.heapBytes }
