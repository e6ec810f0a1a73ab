package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Size is a flag value in bytes, written as 512MiB or 4GB.
type Size int64

var (
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([kmgt]i?b?|b)?$`)
	errSize     = errors.New("write a size such as 512MiB or 4GiB")
)

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return errSize
	}
	bytes, err := strconv.ParseFloat(parts[1], 64)
	step := 1024.0
	if len(parts[2]) == 2 && parts[2][1] == 'b' {
		step = 1000
	}
	for range strings.IndexAny("kmgt", parts[2]) + 1 {
		bytes *= step
	}
	if err != nil || bytes >= 1<<62 {
		return errSize
	}
	*s = Size(bytes)
	return nil
}

func (s *Size) String() string {
	n, unit := int64(*s), 0
	for ; n != 0 && n%1024 == 0 && unit < 4; unit++ {
		n /= 1024
	}
	return fmt.Sprint(n, [...]string{"B", "KiB", "MiB", "GiB", "TiB"}[unit])
}

// Type implements pflag.Value.
func (*Size) Type() string { return "size" }
