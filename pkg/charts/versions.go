package charts

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// choice keeps the best of the versions that it is offered, so no list of them is ever held.
type choice struct {
	wanted     string
	constraint *semver.Constraints

	sawChart bool
	best     entry
	version  *semver.Version // of best; nil until something fits
	likeness int
}

// entry is what is needed of one version in an index. A registry's tag fills in only Version.
type entry struct {
	Version string
	Digest  string
	URLs    []string
}

func newChoice(wanted string) (*choice, error) {
	text := wanted
	if text == "" {
		text = "*"
	}
	constraint, err := semver.NewConstraint(text)
	if err != nil {
		return nil, problem("the version is not a semantic version; write it like 1.2.3")
	}
	return &choice{wanted: wanted, constraint: constraint}, nil
}

// offer prefers the version as it was typed, then with or without "v", and then, as Helm does, the
// highest that satisfies it, where build metadata does not count.
func (c *choice) offer(e entry) {
	c.sawChart = true
	version, err := semver.NewVersion(e.Version)
	if err != nil {
		return
	}
	likeness := 0
	switch {
	case e.Version == c.wanted:
		likeness = 2
	case e.Version == toggleV(c.wanted):
		likeness = 1
	case !c.constraint.Check(version):
		return
	}
	if c.version == nil || likeness > c.likeness || likeness == c.likeness && version.GreaterThan(c.version) {
		c.best, c.version, c.likeness = e, version, likeness
	}
}

// offerListed passes over index entries that point nowhere.
func (c *choice) offerListed(entries ...entry) {
	c.sawChart = true
	for _, e := range entries {
		if len(e.URLs) > 0 && e.URLs[0] != "" {
			c.offer(e)
		}
	}
}

func (c *choice) result() (entry, error) {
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

// isExact tells a version from a range, whose answer changes as charts are published.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}
