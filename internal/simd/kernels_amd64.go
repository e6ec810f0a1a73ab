//go:build !purego

package simd

const assembled = true
