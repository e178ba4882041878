package charts

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// endOfInput is what peek returns after the last byte.
	endOfInput = -1
	// maxRewind is how much of the text behind the current position is sure to be kept.
	maxRewind = 3 * mebibyte / 2
	// maxRecorded bounds a value that can be used: a key, a version, a digest or a URL. Longer ones are skipped.
	maxRecorded = 16 << 10
	readBytes   = 64 << 10
)

// input is a position in a stream of YAML text.
type input struct {
	reader io.Reader
	// err is set once nothing more will be read. It is io.EOF unless something failed.
	err error
	// buffer holds the text from the offset bufferStart.
	buffer      []byte
	bufferStart int
	position
	// rewound counts the bytes that were read a second time.
	rewound int

	// recording holds the text from the offset recordingStart, up to maxRecorded.
	recording      []byte
	recordingStart int
}

type position struct {
	offset, column int
	// textEnd is the offset after the last character that was not white space.
	textEnd int
	// firstOnLine is set while only white space lies between the start of the line and offset.
	firstOnLine bool
}

func newInput(reader io.Reader) input {
	return input{reader: reader, position: position{firstOnLine: true}}
}

// peek returns a byte at or after the position. The first byte of any line break is returned as '\n'.
func (in *input) peek(ahead int) int {
	for in.offset+ahead+utf8.UTFMax > in.bufferStart+len(in.buffer) && in.err == nil {
		in.fill()
	}
	i := in.offset + ahead - in.bufferStart
	if i >= len(in.buffer) {
		return endOfInput
	}
	c := in.buffer[i]
	if c == '\r' {
		return '\n'
	}
	if c >= utf8.RuneSelf {
		if r, _ := utf8.DecodeRune(in.buffer[i:]); r == '\u0085' || r == '\u2028' || r == '\u2029' {
			return '\n'
		}
	}
	return int(c)
}

func (in *input) fill() {
	if excess := in.offset - in.bufferStart - maxRewind; excess > maxRewind/3 {
		in.buffer = slices.Delete(in.buffer, 0, excess)
		in.bufferStart += excess
	}
	in.buffer = slices.Grow(in.buffer, readBytes)
	var n int
	n, in.err = in.reader.Read(in.buffer[len(in.buffer):][:readBytes])
	in.buffer = in.buffer[:len(in.buffer)+n]
}

// next moves past one byte or one line break.
func (in *input) next() {
	c, width := in.peek(0), 1
	rest := in.buffer[in.offset-in.bufferStart:]
	switch c {
	case endOfInput:
		return
	case '\n':
		_, width = utf8.DecodeRune(rest)
		in.column, in.firstOnLine = 0, true
	case ' ', '\t':
		in.column++
	default:
		in.column++
		in.textEnd, in.firstOnLine = in.offset+1, false
	}
	if len(in.recording) < maxRecorded {
		in.recording = append(in.recording, rest[:width]...)
	}
	in.offset += width
}

// ordinary marks the bytes that cannot end a scalar or a line.
var ordinary = func() (table [256]bool) {
	for c := byte(' '); c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`:#,[]{}'"\`, rune(c))
	}
	return table
}()

// nextRun is next for the inside of a scalar or a comment. Most of an index is such text, so for speed it also
// moves past the ordinary bytes that follow, up to the last that is not a space. It stops at two spaces, which
// it would otherwise look through again for each of them.
func (in *input) nextRun() {
	in.next()
	rest, length := in.buffer[in.offset-in.bufferStart:], 0
	for i := 0; i < len(rest) && i <= length+1 && ordinary[rest[i]]; i++ {
		if rest[i] != ' ' {
			length = i + 1
		}
	}
	if length > 0 {
		in.recording = append(in.recording, rest[:min(length, max(maxRecorded-len(in.recording), 0))]...)
		in.offset, in.column = in.offset+length, in.column+length
		in.textEnd, in.firstOnLine = in.offset, false
	}
}

// fail ends the input.
func (in *input) fail(err error) {
	if in.err == nil || errors.Is(in.err, io.EOF) {
		in.err = err
	}
	in.buffer, in.bufferStart = nil, in.offset
}

// rewind returns to an earlier position. It fails if that is too far back, or if it would more than double the work.
func (in *input) rewind(to position) {
	in.rewound += in.offset - to.offset
	if to.offset < in.bufferStart || in.rewound > in.offset+maxRewind {
		in.fail(errBadIndex)
		return
	}
	in.position = to
}

func (in *input) record() { in.recording, in.recordingStart = in.recording[:0], in.offset }

// recorded returns the text since record, less its final white space. It reports false if that is too long.
func (in *input) recorded() (string, bool) {
	length := max(in.textEnd-in.recordingStart, 0)
	if length > len(in.recording) {
		return "", false
	}
	return string(in.recording[:length]), true
}

func isSpace(c int) bool { return c == ' ' || c == '\t' || c == '\n' }

// at reports whether the position is at an indicator that white space follows, such as the dash of a list item.
func (in *input) at(indicator int) bool { return in.peek(0) == indicator && in.separatedAt(1) }

func (in *input) separatedAt(ahead int) bool {
	c := in.peek(ahead)
	return isSpace(c) || c == endOfInput
}

// atMarker reports whether the position is at the "---" or "..." around a document, whichever c makes.
func (in *input) atMarker(c int) bool {
	return in.column == 0 && in.peek(0) == c && in.peek(1) == c && in.peek(2) == c && in.separatedAt(3)
}

// indent returns the column, or -1 at the end of the document.
func (in *input) indent() int {
	if in.peek(0) == endOfInput || in.atMarker('-') || in.atMarker('.') {
		return -1
	}
	return in.column
}

func (in *input) skipSpace() {
	for isSpace(in.peek(0)) {
		in.next()
	}
}

func (in *input) skipToLineEnd() {
	for c := in.peek(0); c != '\n' && c != endOfInput; c = in.peek(0) {
		in.nextRun()
	}
}

// skipToToken skips white space and comments.
func (in *input) skipToToken() {
	for in.skipSpace(); in.peek(0) == '#'; in.skipSpace() {
		in.skipToLineEnd()
	}
}

// skipDeeper skips the rest of the line, and the lines after it that are indented past column.
func (in *input) skipDeeper(column int) {
	for more := true; more; more = in.indent() > column {
		in.skipToLineEnd()
		in.skipSpace()
	}
}
