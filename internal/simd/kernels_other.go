//go:build !amd64 || purego

package simd

const assembled = false

// AVX2 is never set here, so nothing calls these.

func equalIntsAVX2([]bool, []int64, []int64, bool)       { panic("no AVX2") }
func lessIntsAVX2([]bool, []int64, []int64, bool)        { panic("no AVX2") }
func equalFloatsAVX2([]bool, []float64, []float64, bool) { panic("no AVX2") }
func lessFloatsAVX2([]bool, []float64, []float64, bool)  { panic("no AVX2") }
func selectAVX2([]bool, []int32) int                     { panic("no AVX2") }
func mixAVX2([]uint64, []int64)                          { panic("no AVX2") }
func sumAVX2([]int64) (high, low int64)                  { panic("no AVX2") }

func countSameAVX2([]int32, []byte, []int64, []byte, []int64) int { panic("no AVX2") }
func gatherStringsAVX2([]int32, []byte, []byte, []int64) int      { panic("no AVX2") }
