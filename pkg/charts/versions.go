package charts

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// versionSelector keeps the best of the versions that it is offered, so no list of them is ever held.
type versionSelector struct {
	wanted     string
	constraint *semver.Constraints

	sawChart  bool
	best      entry
	version   *semver.Version // the parsed version of best, or nil until one fits
	exactness int
}

// entry is what is needed of one version in an index. A registry's tag fills in only Version.
type entry struct {
	Version string
	Digest  string
	URL     string
}

func newVersionSelector(wanted string) (*versionSelector, error) {
	text := wanted
	if text == "" {
		text = "*"
	}
	constraint, err := semver.NewConstraint(text)
	if err != nil {
		return nil, problem("the version is not a semantic version; write it like 1.2.3")
	}
	return &versionSelector{wanted: wanted, constraint: constraint}, nil
}

// offer prefers the version as it was typed, then with or without "v", and then, as Helm does, the
// highest that satisfies it, where build metadata does not count.
func (c *versionSelector) offer(e entry) {
	c.sawChart = true
	version, err := semver.NewVersion(e.Version)
	if err != nil {
		return
	}
	exactness := 0
	switch {
	case e.Version == c.wanted:
		exactness = 2
	case e.Version == toggleV(c.wanted):
		exactness = 1
	case !c.constraint.Check(version):
		return
	}
	if c.version == nil || exactness > c.exactness || exactness == c.exactness && version.GreaterThan(c.version) {
		c.best, c.version, c.exactness = e, version, exactness
	}
}

func (c *versionSelector) result() (entry, error) {
	switch {
	case c.version != nil:
		return c.best, nil
	case !c.sawChart:
		return entry{}, errNoChart
	case c.wanted == "":
		return entry{}, errNoRelease
	}
	return entry{}, errNoVersion
}

func toggleV(version string) string {
	if bare, found := strings.CutPrefix(version, "v"); found {
		return bare
	}
	return "v" + version
}

// isExact reports whether a version is exact. What a range resolves to changes as charts are published.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}
