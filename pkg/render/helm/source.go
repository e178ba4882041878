package helm

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Stability says what a chart's text reveals about rendering it twice.
type Stability int

const (
	// Deterministic text calls no function that gives a new result each time.
	Deterministic Stability = iota
	// Random text names a generator. If a render reaches it, a second render differs.
	Random
	// MayVary text reads the clock or makes a random choice among few values, so two renders may agree by chance.
	MayVary
)

var (
	generators = strings.Fields(`randAlpha randAscii randNumeric randBytes uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genSelfSignedCert genSignedCert`)
	// Sprig's keys and values come in the order of a map.
	varying      = regexp.MustCompile(`(?:^|[\s(|=])(now|ago|randInt|shuffle|keys|values)\b`)
	wholeRelease = regexp.MustCompile(`\.Release[^.\w]`)
	notCode      = regexp.MustCompile(`(?s)/\*.*|"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
)

// source is the text of a chart that could run as a template.
type source struct {
	texts         [][]byte
	stability     Stability
	readsRevision bool
	// mentioned remembers the answers of mentions.
	mentioned sync.Map
}

func newSource(root *node) *source {
	s := &source{}
	s.add(root)
	return s
}

func (s *source) add(chart *node) {
	for _, file := range chart.texts {
		folder, _, _ := strings.Cut(file.Name, "/")
		if folder == "templates" && !isNotes(file.Name) ||
			folder != "templates" && folder != "charts" && folder != "crds" && file.Name != "README.md" {
			s.texts = append(s.texts, file.Data)
			s.stability = max(s.stability, stabilityOf(file.Data))
			s.readsRevision = s.readsRevision || readsRevision(file.Data)
		}
	}
	for _, subchart := range chart.subcharts {
		s.add(subchart)
	}
}

func stabilityOf(text []byte) Stability {
	stability := Deterministic
	for rest := text; ; {
		var found bool
		_, rest, found = bytes.Cut(rest, []byte("{{"))
		if !found {
			return stability
		}
		action, _, _ := bytes.Cut(rest, []byte("}}"))
		if slices.ContainsFunc(generators, func(name string) bool { return bytes.Contains(action, []byte(name)) }) {
			stability = Random
		}
		if !varying.Match(action) {
			continue
		}
		for _, call := range varying.FindAllSubmatch(notCode.ReplaceAll(action, nil), -1) {
			if name := string(call[1]); name != "keys" && name != "values" || !bytes.Contains(action, []byte("sortAlpha")) {
				return MayVary
			}
		}
	}
}

func (s *source) mentions(word string) bool {
	found, known := s.mentioned.Load(word)
	if !known {
		found = slices.ContainsFunc(s.texts, func(text []byte) bool { return bytes.Contains(text, []byte(word)) })
		s.mentioned.Store(word, found)
	}
	return found == true
}

// Stability inspects the chart and also the values, which a chart may give to tpl.
func (c *Chart) Stability(values map[string]any) Stability {
	return max(c.source.stability, stabilityOf(textOf(values)))
}

// ReadsRevision reports whether the chart or its values could tell an upgrade from an install.
func (c *Chart) ReadsRevision(values map[string]any) bool {
	return c.source.readsRevision || readsRevision(textOf(values))
}

// readsRevision looks for one of the three fields by name, or for a use of .Release as a whole.
func readsRevision(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("{{") && (has("IsInstall") || has("IsUpgrade") || has(".Revision") || has(`"Revision"`) || wholeRelease.Match(text))
}

// Asked returns the capabilities that the chart or its values could be asking about: the version
// if they read it, and the entries of the API groups that they name.
func (c *Chart) Asked(values map[string]any, all Capabilities) Capabilities {
	text := textOf(values)
	mentions := func(word string) bool { return c.source.mentions(word) || bytes.Contains(text, []byte(word)) }
	var asked Capabilities
	if mentions("KubeVersion") {
		asked.KubeVersion = all.KubeVersion
	}
	if !mentions("APIVersions") {
		return asked
	}
	group, named := "", false
	for _, entry := range all.APIVersions {
		if next, _, _ := strings.Cut(entry, "/"); next != group {
			group, named = next, mentions(next)
		}
		if named {
			asked.APIVersions = append(asked.APIVersions, entry)
		}
	}
	return asked
}

func textOf(values map[string]any) []byte {
	text, _ := json.Marshal(values) // Values hold only JSON types.
	return []byte(strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(string(text)))
}
