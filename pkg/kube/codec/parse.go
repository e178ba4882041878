package codec

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// lenient accepts what apimachinery's JSON decoder does.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var decoders = sync.Pool{New: func() any { return &jsontext.Decoder{} }}

// parse reads a JSON object as apimachinery does, with integers as int64, but in one pass.
func parse(data []byte) (map[string]any, error) {
	decoder, _ := decoders.Get().(*jsontext.Decoder)
	decoder.Reset(bytes.NewBuffer(data), lenient...)
	defer func() {
		decoder.Reset(&bytes.Buffer{})
		decoders.Put(decoder)
	}()
	value, err := readValue(decoder)
	if err != nil {
		return nil, err
	}
	parsed, isObject := value.(map[string]any)
	if _, err := decoder.ReadToken(); !isObject || !errors.Is(err, io.EOF) {
		return nil, errors.New("expected one JSON object")
	}
	return parsed, nil
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readObject(decoder)
	case '[':
		return readList(decoder)
	case '"':
		return token.String(), nil
	case '0':
		text := token.String()
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
			return integer, nil
		}
		return strconv.ParseFloat(text, 64)
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func readObject(decoder *jsontext.Decoder) (map[string]any, error) {
	fields := map[string]any{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, err
		}
		// The next read voids the token.
		key := token.String()
		if fields[key], err = readValue(decoder); err != nil {
			return nil, err
		}
	}
}

func readList(decoder *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for decoder.PeekKind() != ']' {
		item, err := readValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return items, err
}
