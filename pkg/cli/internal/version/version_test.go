package version

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDescribe(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	modified := debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for _, c := range []struct {
		why, release, module string
		settings             []debug.BuildSetting
		want                 string
	}{
		{"the linker's value wins", "v1.2.0", "v1.1.0", []debug.BuildSetting{commit}, "v1.2.0 (commit 0123456789ab)"},
		{"go install knows the module's version", "", "v1.1.0", nil, "v1.1.0"},
		{"uncommitted changes show", "", "(devel)", []debug.BuildSetting{commit, modified}, "(devel) (commit 0123456789ab, modified)"},
		{"nothing is known", "", "", nil, "(devel)"},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}
		assert.Equal(t, c.want, describe(c.release, info), c.why)
	}
}

func TestStringNamesTheToolchainAndPlatform(t *testing.T) {
	assert.Contains(t, String(), " "+runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH)
}
