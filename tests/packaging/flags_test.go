package packaging

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	flagName = regexp.MustCompile(`--[\w-]+`)
	flagHelp = regexp.MustCompile(`(?m)^ +(--[\w-]+) .*?(?:\(default "?([^"()]*)"?\))?$`)
	flagRow  = regexp.MustCompile("(?m)^\\| (`--[^|]*)\\|([^|]*)\\|")
)

func (in *installation) documentsEveryFlag(t *testing.T) {
	documented := map[string][]string{}
	for _, row := range flagRow.FindAllStringSubmatch(read(t, "docs/flags.md"), -1) {
		for _, name := range flagName.FindAllString(row[1], -1) {
			documented[name] = strings.Fields(strings.ReplaceAll(row[2], "`", ""))
		}
	}
	// One row stands for the logger's flags.
	delete(documented, "--zap-")
	flags := slices.DeleteFunc(flagHelp.FindAllStringSubmatch(run(t, root, in.Binary, "manager", "--help"), -1), func(flag []string) bool {
		return strings.HasPrefix(flag[1], "--zap-") && flag[1] != "--zap-log-level"
	})
	for _, flag := range flags {
		// Go prints a duration of two minutes as 2m0s.
		name, byDefault := flag[1], strings.Replace(flag[2], "m0s", "m", 1)
		if assert.Contains(t, documented, name) && byDefault != "" {
			assert.Contains(t, documented[name], byDefault, "the default of %s", name)
		}
		delete(documented, name)
	}
	assert.Empty(t, documented, "the manager has no such flags")
}
