// Package version says which build of the program this is.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in a release's build.
var release string

// String returns the version, the commit if it is known, the Go version and the platform.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return fmt.Sprintf("%s %s %s/%s", describe(release, info), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func describe(release string, info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	name, commit := cmp.Or(release, info.Main.Version, "(devel)"), settings["vcs.revision"]
	switch {
	case commit == "":
		return name
	case settings["vcs.modified"] == "true":
		return fmt.Sprintf("%s (commit %.12s, modified)", name, commit)
	default:
		return fmt.Sprintf("%s (commit %.12s)", name, commit)
	}
}
