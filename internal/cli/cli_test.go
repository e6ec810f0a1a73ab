package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestSize(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "12": 12, "12B": 12, "1k": 1 << 10, "1kB": 1000, "512MiB": 512 << 20, "512 mi": 512 << 20,
		"1.5GiB": 3 << 29, "4GB": 4e9, "4G": 4 << 30, "2048TiB": 1 << 51,
	} {
		var got, again Size
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
		if err := again.Set(want.String()); err != nil || again != want {
			t.Errorf("%d prints as %q, which is %d, %v", want, want.String(), again, err)
		}
	}
	for _, text := range []string{"", "GiB", "-1", "1e3", "1.GiB", "4PiB", "4 GiB ", "4194304TiB", strings.Repeat("9", 400)} {
		size := Size(7)
		if err := size.Set(text); err == nil || size != 7 {
			t.Errorf("%q was read as %d, %v", text, size, err)
		}
	}
}

func TestEnvironmentFillsOnlyMissingFlags(t *testing.T) {
	t.Setenv("HEADWATER_DATA", "from-environment")
	t.Setenv("HEADWATER_JOIN_TOKEN", "a:b")
	t.Setenv("HEADWATER_LISTEN", "")
	t.Setenv("HEADWATER_FILE_ROOT", "a,b"+string(os.PathListSeparator)+"c")
	cmd := new(cobra.Command)
	flags := cmd.Flags()
	data, token, listen := flags.String("data", "", ""), flags.String("join-token", "", ""), flags.String("listen", "default", "")
	var roots []string
	FileRoots(cmd, &roots)
	Require(cmd, "join-token")
	if err := flags.Parse([]string{"--data", "from-flag"}); err != nil {
		t.Fatal(err)
	}
	if err := readEnvironment(flags); err != nil {
		t.Fatal(err)
	}
	if *data != "from-flag" || *token != "a:b" || *listen != "default" || !slices.Equal(roots, []string{"a,b", "c"}) {
		t.Errorf("data %q, token %q, listen %q, roots %q", *data, *token, *listen, roots)
	}
	if err := cmd.ValidateRequiredFlags(); err != nil {
		t.Errorf("a required flag from the environment: %v", err)
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	t.Setenv("HEADWATER_MEMORY", "plenty")
	flags := new(cobra.Command).Flags()
	flags.Var(new(Size), "memory", "")
	if err := readEnvironment(flags); err == nil || !strings.HasPrefix(err.Error(), "HEADWATER_MEMORY: ") {
		t.Errorf("got %v", err)
	}
}
