package codec

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"
)

// framer cuts a watch's stream into events.
type framer struct{ runtime.Framer }

func (framer) NewFrameReader(stream io.ReadCloser) io.ReadCloser {
	return &frames{Closer: stream, decoder: jsontext.NewDecoder(stream, lenient...)}
}

type frames struct {
	io.Closer
	decoder *jsontext.Decoder
	// rest is the part of an event that did not fit the last read.
	rest []byte
}

// Read gives one event or, with io.ErrShortBuffer, a part of one.
func (f *frames) Read(into []byte) (n int, err error) {
	if len(f.rest) == 0 {
		if f.rest, err = f.decoder.ReadValue(); err != nil {
			return 0, rootCause(err)
		}
	}
	n = copy(into, f.rest)
	if f.rest = f.rest[n:]; len(f.rest) > 0 {
		return n, io.ErrShortBuffer
	}
	return n, nil
}

// rootCause takes off the decoder's wrapping, since a watch tells a broken connection from bad data by comparison.
func rootCause(err error) error {
	for cause := errors.Unwrap(err); cause != nil; cause = errors.Unwrap(err) {
		err = cause
	}
	return err
}
