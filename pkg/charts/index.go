package charts

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"go.yaml.in/yaml/v2"
)

// maxChunk is the most YAML that is parsed at once: a whole small index, or one entry of a large one.
const maxChunk = mebibyte

// parsing bounds memory, since parsed YAML takes many times the size of its text. It is never held
// while waiting for a server.
var parsing sync.Mutex

// readIndex offers each of the index's entries for the named chart to versions. A small index is parsed whole, so
// it may use all of YAML. A large or partly broken one is streamed.
func readIndex(index io.Reader, name string, versions *versionSelector) error {
	head, err := io.ReadAll(io.LimitReader(index, maxChunk+1))
	if err != nil {
		return err
	}
	small := len(head) <= maxChunk
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	if small {
		var whole struct{ Entries map[string][]entry }
		if decodeYAML(head, &whole) && whole.Entries != nil {
			if entries, found := whole.Entries[name]; found {
				versions.offerListed(entries...)
			}
			return nil
		}
	}
	index = io.MultiReader(bytes.NewReader(head), index)
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return scanJSON(index, name, versions)
	}
	return scanYAML(index, name, versions)
}

// decodeYAML reports whether text is YAML. Values of the wrong type are left out. It uses the
// parser that Helm uses, which accepts a repeated key.
func decodeYAML[T any](text []byte, into *T) bool {
	parsing.Lock()
	defer parsing.Unlock()
	var mistyped *yaml.TypeError
	err := yaml.Unmarshal(text, into)
	return err == nil || errors.As(err, &mistyped)
}
