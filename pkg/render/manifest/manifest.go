// Package manifest reads a stream of YAML or JSON documents as Kubernetes objects.
package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrTooManyObjects is wrapped by the error for a stream that holds more objects than allowed.
var ErrTooManyObjects = errors.New("too many objects")

// Document is one object of a stream. The items of a List share the List's number and line.
type Document struct {
	// File is the chart's file that gave the object, if a chart did.
	File string
	// Number counts the stream's documents from 1, leaving out those with only blanks and comments.
	Number int
	// Line is the document's first line of content, counted from 1 in the whole stream.
	Line int
	// Object holds only JSON types, with integers as int64.
	Object *unstructured.Unstructured
}

// Position says where the document starts, for a message.
func (d Document) Position() string {
	if d.File != "" {
		return fmt.Sprintf("%s, line %d", d.File, d.Line)
	}
	return fmt.Sprintf("document %d, line %d", d.Number, d.Line)
}

// PositionError is a problem at one place of a text.
type PositionError struct {
	// Position is written as in "line 3" or "document 2, line 3".
	Position string
	Err      error
}

func (e *PositionError) Error() string { return e.Position + ": " + e.Err.Error() }
func (e *PositionError) Unwrap() error { return e.Err }

// Parse returns the objects of a stream, in order and with Lists flattened. Scalars are read as
// kubectl reads them. A maxObjects of zero or less sets no limit.
func Parse(text []byte, maxObjects int) ([]Document, error) {
	r := Reader{MaxObjects: maxObjects}
	if err := r.Read("", 1, text); err != nil {
		return nil, err
	}
	return r.Documents, nil
}

type identity struct{ group, kind, namespace, name string }

// Reader is Parse for a stream that comes in parts.
type Reader struct {
	MaxObjects int
	// Repair, if set, may change each object's metadata before it is checked.
	Repair func(metadata map[string]any)
	// Documents holds the objects read so far.
	Documents []Document

	count int
	seen  map[identity]Document
}

// Read adds the objects of a text that starts at a line of a file.
func (r *Reader) Read(file string, firstLine int, text []byte) error {
	if r.seen == nil {
		r.seen = map[identity]Document{}
	}
	for src := range split(text) {
		r.count++
		src.line += firstLine - 1
		value, line, err := src.decode()
		at := Document{File: file, Number: r.count, Line: line}
		if err == nil {
			err = r.add(at, value)
		}
		if err != nil {
			return &PositionError{Position: at.Position(), Err: err}
		}
	}
	return nil
}

func (r *Reader) add(at Document, value any) error {
	if value == nil {
		return nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("expected an object with apiVersion, kind and metadata, found %s", describe(value))
	}
	if isList(object) {
		return r.addItems(at, object)
	}
	if metadata, ok := object["metadata"].(map[string]any); ok && r.Repair != nil {
		r.Repair(metadata)
	}
	id, err := validate(object)
	if err != nil {
		return err
	}
	if first, ok := r.seen[id]; ok {
		return fmt.Errorf("%s %q is a duplicate of the object in %s; rename or remove one", id.kind, id.name, first.Position())
	}
	if r.MaxObjects > 0 && len(r.Documents) == r.MaxObjects {
		return fmt.Errorf("%w: the limit is %d", ErrTooManyObjects, r.MaxObjects)
	}
	at.Object = &unstructured.Unstructured{Object: object}
	r.seen[id] = at
	r.Documents = append(r.Documents, at)
	return nil
}

func isList(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	_, hasItems := object["items"]
	return kind == "List" || hasItems && strings.HasSuffix(kind, "List")
}

func (r *Reader) addItems(at Document, list map[string]any) error {
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return fmt.Errorf("items must be a list, not %s", describe(list["items"]))
	}
	kind, _ := list["kind"].(string)
	for i, item := range items {
		// The API server leaves the type off the items of a typed list, such as a SecretList.
		if object, ok := item.(map[string]any); ok && kind != "List" && object["kind"] == nil && object["apiVersion"] == nil {
			object["apiVersion"], object["kind"] = list["apiVersion"], strings.TrimSuffix(kind, "List")
		}
		if err := r.add(at, item); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

// validate checks an object's type and metadata, and removes the metadata fields that are null.
func validate(object map[string]any) (identity, error) {
	apiVersion, err := requiredString("apiVersion", object["apiVersion"])
	if err != nil {
		return identity{}, err
	}
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" {
		return identity{}, fmt.Errorf("apiVersion %q must be a version or group/version, such as v1 or apps/v1", apiVersion)
	}
	id := identity{group: version.Group}
	if id.kind, err = requiredString("kind", object["kind"]); err != nil {
		return id, err
	}
	metadata, ok := object["metadata"].(map[string]any)
	if !ok && object["metadata"] != nil {
		return id, fmt.Errorf("%s: metadata must be a map, not %s", id.kind, describe(object["metadata"]))
	}
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == nil })
	if id.name, err = requiredString("metadata.name", metadata["name"]); err != nil {
		if metadata["generateName"] != nil {
			err = fmt.Errorf("%w; generateName is not supported, since an object is tracked by its name: set a name", err)
		}
		return id, fmt.Errorf("%s: %w", id.kind, err)
	}
	id.namespace, err = optionalString("metadata.namespace", metadata["namespace"])
	if err == nil {
		err = checkStrings(metadata, "label")
	}
	if err == nil {
		err = checkStrings(metadata, "annotation")
	}
	if err != nil {
		return id, fmt.Errorf("%s %q: %w", id.kind, id.name, err)
	}
	return id, nil
}

func requiredString(field string, value any) (string, error) {
	text, err := optionalString(field, value)
	if err == nil && text == "" {
		err = fmt.Errorf("%s is missing", field)
	}
	return text, err
}

func optionalString(field string, value any) (string, error) {
	text, ok := value.(string)
	if !ok && value != nil {
		return "", fmt.Errorf("%s must be a string, not %s; quote it", field, describe(value))
	}
	return text, nil
}

// checkStrings checks the labels or the annotations of an object. One that is null counts as absent.
func checkStrings(metadata map[string]any, noun string) error {
	value := metadata[noun+"s"]
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		return fmt.Errorf("metadata.%ss must be a map, not %s", noun, describe(value))
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, ok := entries[key].(string); !ok && entries[key] != nil {
			return fmt.Errorf("%s %q must be a string, not %s; quote it", noun, key, describe(entries[key]))
		}
	}
	return nil
}

// describe names a value's type and never the value, which may be secret.
func describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	default:
		return "a number"
	}
}
