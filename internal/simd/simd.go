// Package simd says which vector instructions may be used, and has the kernels over plain slices that use them.
// It is not offered as a Go API.
//
// Every kernel in assembly has a twin in Go that gives the same result. The twins run on other processors, in a
// build with the tag purego, and where the environment has HEADWATER_KERNELS=portable.
package simd

import (
	"os"

	"golang.org/x/sys/cpu"
)

var portable = os.Getenv("HEADWATER_KERNELS") == "portable"

var (
	// AVX2 is set if kernels may use AVX2, with BMI1, BMI2 and POPCNT. Only tests and benchmarks change it.
	AVX2 = assembled && !portable &&
		cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
	// AVX512 is set if they may also use AVX-512 F, BW, DQ and VL.
	AVX512 = AVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
	// NEON is set if they may use the vector instructions of arm64.
	NEON bool
)
