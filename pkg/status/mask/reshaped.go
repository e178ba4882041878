package mask

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	yaml "go.yaml.in/yaml/v3"
)

// A secret that a template prints without quotes is parsed as YAML. What an error or a diff then shows is not the
// secret's text but its parts: {abc123} becomes a map with the key abc123, and 0x1F the number 31.

const (
	// maxParsed bounds the work that each message costs. Of a longer secret, the lines and dumps are still hidden.
	maxParsed = 16 << 10
	// A document's values that are shorter than this, such as 1 or tcp, would match all over a message.
	shortestInDocument = 4
)

var (
	// word matches the usual password, which YAML reads as it stands. A shorter one may be a boolean.
	word = regexp.MustCompile(`^[A-Za-z][\w+/=.-]{5,}$`)
	// dump matches the value of a wrong type that server-side apply prints in Go's syntax.
	dump = regexp.MustCompile(`, got (&(?:value\.\w+)?\{.*\})`)
)

// hideDumps hides such values whole, since they may hold a secret in any shape.
func hideDumps(text string, hidden []bool) {
	for _, match := range dump.FindAllStringSubmatchIndex(text, -1) {
		for i := match[2]; i < match[3]; i++ {
			hidden[i] = true
		}
	}
}

// reshaped returns the keys and values that YAML makes of a secret, in each form in which they may be printed.
func reshaped(secret string) []string {
	if len(secret) > maxParsed || !utf8.ValidString(secret) || word.MatchString(secret) {
		return nil
	}
	structured := strings.ContainsAny(secret, "{[") && json.Valid([]byte(secret))
	p := parts{inDocument: structured || strings.Contains(secret, "\n")}
	p.parse(secret)
	if !p.inDocument && strings.Contains(secret, ",") {
		// Between a template's own braces or brackets, a comma ends a value.
		p.parse("[" + secret + "]")
	}
	return p.forms
}

type parts struct {
	// inDocument says that the secret is a file of settings, whose keys are ordinary words such as "name".
	inDocument bool
	forms      []string
}

// parse reads nodes and not values, so that no alias is expanded.
func (p *parts) parse(text string) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) == nil {
		p.walk(&root)
	}
}

func (p *parts) walk(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && (!p.inDocument || len(node.Value) >= shortestInDocument) {
		p.addScalar(node)
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if p.inDocument && isKey && node.Content[i+1].Tag != "!!null" {
			// Such a key is hidden only where a whole map is quoted.
			p.forms = append(p.forms, strconv.Quote(child.Value)+":")
		} else {
			p.walk(child)
		}
	}
}

func (p *parts) addScalar(node *yaml.Node) {
	if p.inDocument && (node.Tag == "!!bool" || node.Tag == "!!null") {
		return
	}
	p.forms = append(p.forms, quotedForms(strings.TrimSpace(node.Value))...)
	// Manifests are read as YAML 1.1, in which yes is true and 010 is 8.
	var value any
	if node.Style&yaml.TaggedStyle != 0 {
		_ = node.Decode(&value) // A value that does not fit its tag fails the render, and is not quoted.
	} else if node.Style == 0 && !strings.ContainsAny(node.Value, " \t\n[{") {
		_ = yamlv2.Unmarshal([]byte(node.Value), &value) // The same goes for one that does not parse.
	}
	switch value := value.(type) {
	case string:
		p.forms = append(p.forms, quotedForms(value)...)
	case bool:
		p.forms = append(p.forms, strconv.FormatBool(value))
	case int, int64, uint64, float64:
		// Helm holds every number as a float, and the key of a map is rounded to 32 bits.
		exact := fmt.Sprint(value)
		float, _ := strconv.ParseFloat(exact, 64) // It is a number's own text.
		p.forms = append(p.forms, exact, fmt.Sprint(float), strconv.FormatFloat(float, 'f', -1, 64), strconv.FormatFloat(float, 'g', -1, 32))
	}
}
