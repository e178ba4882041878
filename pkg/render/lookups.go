package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// maxLookups keeps a chart's loop from flooding the API server.
const maxLookups = 1000

// lookups asks the manager once for each query, so that all the renders of a task see one cluster.
type lookups struct {
	ask     asker
	dry     bool
	answers map[Query][]byte
	// fatal keeps a failed lookup's typed error, since Helm returns only its text.
	fatal error
}

func newLookups(ask asker, dry bool) *lookups {
	return &lookups{ask: ask, dry: dry, answers: map[Query][]byte{}}
}

func (l *lookups) find(query Query) ([]byte, error) {
	found, known := l.answers[query]
	switch {
	case known:
		return found, nil
	case len(l.answers) == maxLookups:
		l.fatal = limitFailure("the chart makes more than the limit of %d different lookups; have it list the kind instead", maxLookups)
		return nil, l.fatal
	case l.dry:
		l.answers[query] = nil
		return nil, nil
	}
	found, err := l.ask(question{Lookup: query})
	if err != nil {
		l.fatal = &failure{Message: "the chart's lookup failed: " + mask.Apply(err.Error(), l.secrets()), Transient: IsTransient(err), Forbidden: IsForbidden(err)}
		return nil, err
	}
	l.answers[query] = found
	return found, nil
}

// secrets returns the values of every Secret that was found.
func (l *lookups) secrets() []string {
	return l.secretsWhere(func(Query, string) bool { return true })
}

// secretsFor is like secrets, but omits the values that only came with a list and are not in the rendered text.
func (l *lookups) secretsFor(text []byte) []string {
	return l.secretsWhere(func(query Query, value string) bool {
		encoded, _ := compactJSON(strings.TrimSpace(value)) // A string always encodes.
		return query.Name != "" || bytes.Contains(text, encoded[1:len(encoded)-1]) ||
			bytes.Contains(text, base64.StdEncoding.AppendEncode(nil, []byte(value)))
	})
}

func (l *lookups) secretsWhere(keep func(Query, string) bool) (values []string) {
	for query, found := range l.answers {
		if strings.EqualFold(query.Kind, "Secret") {
			values = append(values, slices.DeleteFunc(secretValues(found), func(value string) bool { return !keep(query, value) })...)
		}
	}
	return values
}

// secretValues returns the decoded values in the JSON of a Secret, or of a list of them.
func secretValues(object []byte) (values []string) {
	var secret struct {
		Data       map[string][]byte
		StringData map[string]string
		Items      []json.RawMessage
	}
	// A value that is not base64 or not a string is skipped. The API server refuses it without quoting it.
	_ = json.Unmarshal(object, &secret)
	for _, value := range secret.Data {
		values = append(values, string(value))
	}
	for _, value := range secret.StringData {
		values = append(values, value)
	}
	for _, item := range secret.Items {
		values = append(values, secretValues(item)...)
	}
	return values
}
