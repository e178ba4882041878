package charts

import (
	"encoding/json"
	"errors"
	"io"
)

// jsonScanner walks an index in JSON, holding one entry at a time.
type jsonScanner struct {
	decoder *json.Decoder
	// window is reset for each value, because the decoder buffers a value whole.
	window *limitedReader
}

func scanJSON(index io.Reader, name string, versions *versionSelector) error {
	window := &limitedReader{reader: index, limit: limit{4 * maxChunk, errBadIndex}}
	s := jsonScanner{json.NewDecoder(window), window}
	isIndex := false
	err := s.each(func(key string) error {
		if key != "entries" {
			return s.each(s.skip)
		}
		isIndex = true
		return s.each(func(chart string) error {
			if chart != name {
				return s.each(s.skip)
			}
			versions.sawChart = true
			return s.each(func(string) error { return s.offer(versions) })
		})
	})
	var known problem
	if errors.As(err, &known) {
		return known
	} else if err != nil || !isIndex {
		return errBadIndex
	}
	return nil
}

// each reads the next value. If that is an object or an array, visit must read each of its members.
func (s jsonScanner) each(visit func(key string) error) error {
	opening, err := s.decoder.Token()
	if _, nested := opening.(json.Delim); err != nil || !nested {
		return err
	}
	for s.decoder.More() {
		s.window.read = 0
		var key string
		if opening == json.Delim('{') {
			token, err := s.decoder.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		if err := visit(key); err != nil {
			return err
		}
	}
	_, err = s.decoder.Token()
	return err
}

func (s jsonScanner) offer(versions *versionSelector) error {
	var e entry
	var mistyped *json.UnmarshalTypeError
	if err := s.decoder.Decode(&e); err != nil && !errors.As(err, &mistyped) {
		return err
	}
	versions.offerListed(e)
	return nil
}

func (s jsonScanner) skip(string) error { return s.decoder.Decode(&ignored{}) }

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }
