package generated

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrRenderTooLarge is wrapped by the error for a render that a record cannot hold.
var ErrRenderTooLarge = errors.New("the render cannot be stored")

// render is a whole render, for an engine whose generators cannot be recorded one by one.
type render struct {
	// Inputs is the digest of the inputs for which it is replayed.
	Inputs string `json:"inputs"`
	// Secrets is a compressed list of the values to mask.
	Secrets []byte `json:"secrets,omitempty"`
	// Random is a compressed list of those that differ from one render to the next.
	Random []byte `json:"random,omitempty"`
	// body follows the record's JSON, so that reading the rest does not cost reading it.
	body []byte
}

// Replay decodes the stored render into value, if it is for these inputs. Only a render that was
// replayed or kept gets into the next record.
func (s *Store) Replay(inputs string, value any) (bool, error) {
	if s.Render == nil || s.Render.Inputs != inputs {
		return false, nil
	}
	if Decompress(s.Render.body, value) != nil {
		return false, errDamaged
	}
	s.nextRender = s.Render
	return true, nil
}

// ReturnTo makes an earlier record's render and release the current ones, if that render and not the current one is
// for any of these inputs. An edit that is reverted before it has landed so gets the chart's old random values back.
func (s *Store) ReturnTo(inputs ...string) {
	for _, r := range append([]record{s.record}, s.earlier...) {
		if r.Render != nil && slices.Contains(inputs, r.Render.Inputs) {
			s.Render, s.Release = r.Render, r.Release
			return
		}
	}
}

// Sensitive holds the values in a render that must be masked, and those of them that the chart drew at random.
type Sensitive struct{ Secrets, Random []string }

// RenderSensitive returns what came with the stored render.
func (s *Store) RenderSensitive() Sensitive { return Sensitive{s.Render.secrets(), s.Render.random()} }

// DropRender leaves the render out of the next record.
func (s *Store) DropRender() { s.nextRender = nil }

// KeepRender puts a render into the next record.
func (s *Store) KeepRender(inputs string, value any, sensitive Sensitive) (err error) {
	kept := &render{Inputs: inputs, Secrets: packList(sensitive.Secrets), Random: packList(sensitive.Random)}
	if kept.body, err = Compress(value); err != nil {
		return err
	}
	next := s.next()
	next.Render = kept
	stored, err := next.encode()
	if len(stored) > maxRecord {
		return fmt.Errorf("%w: the chart uses lookup or random values, so its output must be kept, and compressed it takes more than "+
			"the limit of %d KiB, which is what a Secret can hold; give those values to the chart, or switch off a part of it",
			ErrRenderTooLarge, maxRecord>>10)
	}
	s.nextRender = kept
	return err
}

func (r *render) secrets() []string { return unpackList(cmp.Or(r, &render{}).Secrets) }
func (r *render) random() []string  { return unpackList(cmp.Or(r, &render{}).Random) }

func packList(texts []string) []byte {
	if len(texts) == 0 {
		return nil
	}
	// JSON would damage a binary value that it took for a string.
	var values [][]byte
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		values = append(values, []byte(text))
	}
	packed, _ := Compress(values) // Bytes always encode.
	return packed
}

func unpackList(packed []byte) (texts []string) {
	var values [][]byte
	if len(packed) == 0 || Decompress(packed, &values) != nil {
		return nil
	}
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

// Compress returns a value as gzipped JSON.
func Compress(value any) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	encoder := json.NewEncoder(zipped)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(value), zipped.Close())
	return out.Bytes(), err
}

// Decompress reverses Compress, and checks the data against its checksum.
func Decompress(data []byte, value any) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
