package charts

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// alias matches a value that is only an alias, as Python and Ruby write for repeated lists.
var alias = regexp.MustCompile(`(?m)([:-] +)\*[\w-]+\s*$`)

// yamlScanner cuts one chart's entries out of an index in block style, and parses them one by one.
// Indentation is enough to find them, because the lines of any value lie deeper than its key.
type yamlScanner struct {
	name     string
	versions *versionSelector

	// The columns of the top-level keys, the chart names and the wanted chart's dashes; -1 until seen.
	rootColumn, chartColumn, dashColumn int

	inEntries, inChart bool
	// isIndex is set once the text has proved to be an index whose layout the scanner can follow.
	isIndex bool
	chunk   []byte // the entry being collected
}

func scanYAML(index io.Reader, name string, versions *versionSelector) error {
	s := &yamlScanner{name: name, versions: versions, rootColumn: -1, chartColumn: -1}
	lines := bufio.NewReaderSize(index, 64<<10)
	for midLine := false; ; {
		text, err := lines.ReadSlice('\n')
		if !midLine {
			text = s.follow(text)
		}
		if s.inChart && len(s.chunk) <= maxChunk {
			s.chunk = append(s.chunk, text...)
		}
		midLine = errors.Is(err, bufio.ErrBufferFull)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !midLine {
			return err
		}
	}
	s.flush()
	if !s.isIndex {
		return errBadIndex
	}
	return nil
}

// follow moves the scanner to a new line, and returns the part of it that may belong to an entry.
func (s *yamlScanner) follow(line []byte) []byte {
	text := bytes.TrimLeft(line, " ")
	column := len(line) - len(text)
	if s.inEntries && !s.inChart && s.chartColumn >= 0 && column > s.chartColumn {
		return nil // Nearly every line ends here.
	}
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return nil // No field that is needed has blank lines, and they should not count against maxChunk.
	}
	if text[0] == '#' || column == 0 && (text[0] == '%' || bytes.HasPrefix(text, []byte("---"))) {
		return line
	}
	dash := text[0] == '-' && (len(text) == 1 || text[1] == ' ')
	switch {
	case s.rootColumn < 0 || column <= s.rootColumn:
		s.flush()
		value, found := valueOf(text, "entries")
		s.rootColumn, s.chartColumn, s.inChart = column, -1, false
		s.inEntries = found && !bytes.HasPrefix(value, []byte("{"))
	case !s.inEntries:
	case !dash && (s.chartColumn < 0 || column <= s.chartColumn):
		s.flush()
		s.chartColumn, s.dashColumn = column, -1
		s.isIndex = s.isIndex || text[0] != '{'
		var value []byte
		value, s.inChart = valueOf(text, s.name)
		if s.inChart {
			s.versions.sawChart = true
			return line[bytes.LastIndex(line, value):] // A list in flow style starts here.
		}
	case s.inChart && dash && (s.dashColumn < 0 || column <= s.dashColumn):
		s.flush()
		s.dashColumn = column
	}
	return line
}

// valueOf returns what follows key, which may be quoted, if text starts with it.
func valueOf(text []byte, key string) (value []byte, found bool) {
	written, value, found := bytes.Cut(text, []byte(":"))
	return bytes.TrimSpace(value), found && string(bytes.Trim(written, `"' `)) == key
}

// flush offers the collected entry, unless it is oversized or not YAML.
func (s *yamlScanner) flush() {
	chunk := s.chunk
	s.chunk = s.chunk[:0]
	if len(chunk) == 0 || len(chunk) > maxChunk {
		return
	}
	// An alias may refer to another entry. That is harmless in the fields that are not needed.
	var entries []entry
	if decodeYAML(chunk, &entries) || decodeYAML(alias.ReplaceAll(chunk, []byte("${1}unresolved")), &entries) {
		s.versions.offerListed(entries...)
	}
}
