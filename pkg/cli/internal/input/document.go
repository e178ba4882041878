package input

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// Document is a YAML document that is no Kubernetes object, though it may hold some.
type Document struct {
	File string
	manifest.Value
}

// ReadText returns a file's text as UTF-8, without a byte order mark.
func ReadText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return toUTF8(path, raw)
}

// ReadDocuments returns the documents of a file, less the empty ones.
func ReadDocuments(path string) (documents []Document, err error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	values, err := parseValues(path, text)
	for _, value := range values {
		if value.Data != nil {
			documents = append(documents, Document{path, value})
		}
	}
	return documents, err
}

// Position returns FILE:LINE for a field or, if that was not written, for its nearest parent.
func (d Document) Position(path string) string {
	return d.Object(nil, func(string) string { return path }).position("")
}

// Object returns an object that is made from parts of the document. writtenAt turns the path of one of its fields into
// the path in the document.
func (d Document) Object(fields map[string]any, writtenAt func(path string) string) *Object {
	return &Object{Unstructured: &unstructured.Unstructured{Object: fields}, file: d.File, source: d.Value, writtenAt: writtenAt}
}

// CheckKeys reports a key that a map has twice. Data holds only the last of its values.
func (d Document) CheckKeys() error {
	// The blank lines make the library count from the start of the file.
	text := append([]byte(strings.Repeat("\n", d.Line-1)), d.Text...)
	if repeated, ok := errors.AsType[*yaml.TypeError](yaml.Unmarshal(text, new(any))); ok {
		return fmt.Errorf("%s:%s; remove one, or put --- between two documents", d.File, strings.TrimPrefix(repeated.Errors[0], "line "))
	}
	return nil
}

// File returns the name of the object's file.
func (o *Object) File() string { return o.file }

// Position returns FILE:LINE for one of the object's fields.
func (o *Object) Position(path string) string { return o.position(path) }
