package udf

import (
	"encoding/binary"
	"math/rand/v2"
)

// countForest holds search trees of keys with positive counts. A tree is known
// by its root, and 0 is the empty tree.
//
// They are treaps: each node has a random priority, no lower than those of its
// children. Their depth is therefore logarithmic, whatever the keys and their
// order. Nothing that can be observed depends on their shape.
type countForest[K any] struct {
	order ordering[K]
	nodes arena[countNode[K]]
	// heapBytes is what the keys hold beyond the nodes.
	heapBytes int
}

type countNode[K any] struct {
	key   K
	count int64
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
		n.key, n.count, n.priority = f.order.keep(n.key, key), count, rand.Uint32()
		f.heapBytes += f.order.heapBytes(n.key)
		return id
	}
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
	return id
}

// remove lowers a key's count, at most to zero, and returns how much of count
// is left over.
func (f *countForest[K]) remove(root *int32, key K, count int64) int64 {
	for *root != 0 {
		id := *root
		n := &f.nodes.items[id]
		if order := f.order.compare(key, n.key); order != 0 {
			root = &n.children[sideOf(order)]
			continue
		}
		if n.count > count {
			n.count -= count
			return 0
		}
		count -= n.count
		*root = f.join(n.children[0], n.children[1])
		f.release(id)
		break
	}
	return count
}

// join makes one tree of two, where all keys of low are less than those of high.
func (f *countForest[K]) join(low, high int32) int32 {
	if low == 0 || high == 0 {
		return low | high
	}
	l, h := &f.nodes.items[low], &f.nodes.items[high]
	if l.priority > h.priority {
		l.children[1] = f.join(l.children[1], high)
		return low
	}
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
