// Package input reads the files that a command is given, and remembers where each object and field was.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

const stdinName = "<stdin>"

// Files says what to read.
type Files struct {
	// Paths holds files, folders, and "-" for Stdin.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
}

// Read returns the objects of every file, in order, with each Template's include inlined.
func (f Files) Read() ([]*Object, error) {
	if len(f.Paths) == 0 {
		return nil, errors.New("name a file, a folder or - with -f")
	}
	var objects []*Object
	for _, path := range f.Paths {
		found, err := f.readPath(path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	var errs []error
	for _, o := range objects {
		errs = append(errs, o.inline())
	}
	return objects, errors.Join(errs...)
}

func (f Files) readPath(path string) (objects []*Object, err error) {
	if path == "-" {
		raw, err := io.ReadAll(f.Stdin)
		if err != nil {
			return nil, fmt.Errorf("reading standard input: %w", err)
		}
		return parse(stdinName, raw, false)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.IsDir() {
		return readFile(path, false)
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		switch {
		case err != nil:
			return unreadable(file, err)
		case name == ".":
		case entry.IsDir() && (!f.Recursive || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.IsDir() && isManifest(entry.Name()):
			found, err := readFile(file, true)
			objects = append(objects, found...)
			return err
		}
		return nil
	})
	return objects, err
}

// isManifest skips hidden files, which editors and macOS leave beside the real ones.
func isManifest(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func unreadable(path string, err error) error {
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func readFile(path string, inFolder bool) ([]*Object, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return parse(path, raw, inFolder)
}

func parseValues(file string, raw []byte) (values []manifest.Value, err error) {
	text, err := toUTF8(file, raw)
	if err != nil {
		return nil, err
	}
	for value, err := range manifest.Values(text) {
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, value.Line, withLikelyCause(err, text, value.Line))
		}
		values = append(values, value)
	}
	return values, nil
}

func parse(file string, raw []byte, inFolder bool) (objects []*Object, err error) {
	values, err := parseValues(file, raw)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		documents, err := objectsOf(value, inFolder)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, value.Line, err)
		}
		for _, document := range documents {
			objects = append(objects, &Object{Unstructured: document.Object, file: file, source: value})
		}
	}
	return objects, nil
}

// withLikelyCause names what is hard to see, or was pasted along, at or just before a syntax error.
func withLikelyCause(err error, text []byte, line int) error {
	lines := slices.Collect(strings.Lines(string(text)))
	for number := min(line, len(lines)); number >= max(line-1, 1); number-- {
		switch content := strings.TrimLeft(lines[number-1], " "); {
		case strings.HasPrefix(content, "\t"):
			return fmt.Errorf("%w; line %d is indented with a tab: use spaces", err, number)
		case strings.HasPrefix(content, "```"):
			return fmt.Errorf("%w; line %d is a Markdown fence: remove it", err, number)
		case strings.Contains(content, "\u00a0"):
			return fmt.Errorf("%w; line %d has a no-break space: use a plain one", err, number)
		}
	}
	return err
}

// objectsOf lets a folder hold other YAML too, such as included fields and a kustomization.
func objectsOf(value manifest.Value, inFolder bool) ([]manifest.Document, error) {
	fields, _ := value.Data.(map[string]any)
	u := &unstructured.Unstructured{Object: fields}
	switch gvk := u.GroupVersionKind(); {
	case inFolder && (fields["kind"] == nil || gvk.Group == "kustomize.config.k8s.io") && !ours(gvk.Group):
		return nil, nil
	case gvk.Version != "" && gvk.Kind != "" && !ours(gvk.Group) && u.GetName() == "" && !u.IsList():
		// Other kinds need no name: they may have a generateName.
		return []manifest.Document{{Object: u}}, nil
	}
	return value.Objects()
}

// toUTF8 tells UTF-16 and UTF-32 as YAML does: by a byte order mark, or by the zeros around the first character.
func toUTF8(file string, raw []byte) ([]byte, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(raw, []byte(prefix)) }
	var wide encoding.Encoding
	switch {
	case len(raw) < 2:
	case starts("\x00\x00"):
		wide = utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case len(raw) >= 4 && raw[2] == 0 && raw[3] == 0:
		wide = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xfe\xff") || raw[0] == 0:
		wide = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case starts("\xff\xfe") || raw[1] == 0:
		wide = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	if wide != nil {
		var err error
		if raw, err = wide.NewDecoder().Bytes(raw); err != nil {
			return nil, fmt.Errorf("%s: %w; save the file as UTF-8", file, err)
		}
	}
	number := 0
	for line := range bytes.Lines(raw) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("%s:%d: this line is not UTF-8; save the file as UTF-8", file, number)
		}
	}
	return bytes.TrimPrefix(raw, []byte("\ufeff")), nil
}
