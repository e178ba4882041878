package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/generated"
)

// Live is what the cluster holds of an instance's generated values. A render that is given it puts no new value over a
// key of these Secrets: it takes the live value back, or reports a conflict.
type Live struct {
	// Namespace is that of a rendered Secret which names none.
	Namespace string       `json:"namespace"`
	Secrets   []LiveSecret `json:"secrets,omitempty"`
	// Pinned holds the IDs of values that must not go to an edited call.
	Pinned []string `json:"pinned,omitempty"`
}

// LiveSecret is an existing Secret that the render would write.
type LiveSecret struct {
	Namespace, Name string
	Data            map[string][]byte
	// Takeover says that the instance has never written it, so that every generated value is new to it.
	Takeover bool
	// TakeBack allows its values into the record, and Replace allows new ones over those that cannot be taken back.
	TakeBack, Replace bool
}

// shows reports whether a value is in use in any of the Secrets, and so must not give way to that of another.
func (l *Live) shows(value generated.Value) bool {
	for _, secret := range l.Secrets {
		for _, data := range secret.Data {
			if value.In(string(data)) {
				return true
			}
		}
	}
	return false
}

// SecretKey names one key of a Secret.
type SecretKey struct{ Namespace, Name, Key string }

// secretData returns the data of the Secrets among some documents.
func secretData(documents []document, namespace string) map[SecretKey]string {
	data := map[SecretKey]string{}
	for _, d := range documents {
		var secret struct {
			APIVersion, Kind string
			Metadata         struct{ Namespace, Name string }
			Data             map[string][]byte
			StringData       map[string]string
		}
		// A value that is not base64 or not a string is skipped, since the API server refuses it.
		if _ = json.Unmarshal(d.Object, &secret); secret.APIVersion != "v1" || secret.Kind != "Secret" {
			continue
		}
		if secret.Metadata.Namespace == "" {
			secret.Metadata.Namespace = namespace
		}
		for key, value := range secret.Data {
			data[SecretKey{secret.Metadata.Namespace, secret.Metadata.Name, key}] = string(value)
		}
		for key, value := range secret.StringData {
			data[SecretKey{secret.Metadata.Namespace, secret.Metadata.Name, key}] = value
		}
	}
	return data
}

// attempt is one run of a template, with the store that it has left.
type attempt struct {
	result *Result
	store  *generated.Store
	data   map[SecretKey]string
}

// overwrite is a key whose live value a render would change.
type overwrite struct {
	SecretKey
	secret         *LiveSecret
	rendered, live string
	// suspects holds the values that are new to the key.
	suspects []generated.Value
}

// liveCheck compares the runs of one task with the live Secrets.
type liveCheck struct {
	*task
	run func(*generated.Store) (*Result, error)
	// redrawn holds the Secrets' data from the runs with other values, by the joined IDs of those.
	redrawn map[string]map[SecretKey]string
}

// keepLiveValues takes back what it may, and returns the last run with the conflicts that remain.
func (c *liveCheck) keepLiveValues(store *generated.Store) (attempt, error) {
	a, err := c.attempt(store)
	if err != nil {
		return a, err
	}
	taken := map[string]string{}
	for _, o := range c.overwrites(a) {
		for _, value := range o.suspects {
			if o.secret.TakeBack && value.Accepts(o.rendered, o.live) && (value.New || !c.Live.shows(value)) {
				taken[value.ID] = o.live
			}
		}
	}
	if len(taken) > 0 {
		if a, err = c.attempt(a.store.With(taken)); err != nil {
			return a, err
		}
	}
	for _, o := range c.overwrites(a) {
		if !o.secret.Replace && c.isCausedByNewValue(a, o) {
			a.result.Conflicts = append(a.result.Conflicts, o.SecretKey)
		}
	}
	return a, nil
}

func (c *liveCheck) attempt(store *generated.Store) (attempt, error) {
	result, err := c.run(store)
	if err != nil {
		return attempt{store: store}, err
	}
	output := chartOutput{Documents: result.documents, Hooks: slices.DeleteFunc(slices.Clone(result.hooks), func(h hook) bool { return h.Dropped })}
	return attempt{result: result, store: store, data: secretData(output.all(), c.Live.Namespace)}, nil
}

func (c *liveCheck) overwrites(a attempt) []overwrite {
	var all []overwrite
	used := a.store.Used()
	for i := range c.Live.Secrets {
		secret := &c.Live.Secrets[i]
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			o := overwrite{SecretKey: SecretKey{secret.Namespace, secret.Name, key}, secret: secret, live: string(secret.Data[key])}
			var isRendered bool
			// An empty key is a placeholder, and has nothing to lose.
			if o.rendered, isRendered = a.data[o.SecretKey]; !isRendered || o.rendered == o.live || o.live == "" {
				continue
			}
			// Any other text in the place of an unsettled value is drift.
			hasSettled := a.store.ShowsSettled(o.live)
			o.suspects = slices.DeleteFunc(slices.Clone(used), func(v generated.Value) bool {
				isNew := v.New || secret.Takeover || (v.Unsettled && hasSettled)
				return !isNew || v.In(o.live)
			})
			if len(o.suspects) > 0 {
				all = append(all, o)
			}
		}
	}
	return all
}

// isCausedByNewValue tells a new value from an edit, from drift and from a chart's own random values. A template may
// hash or cut a value, so if none shows, it looks whether the key changes with those values and with nothing else.
func (c *liveCheck) isCausedByNewValue(a attempt, o overwrite) bool {
	var ids []string
	for _, value := range o.suspects {
		if value.In(o.rendered) {
			return true
		}
		ids = append(ids, value.ID)
	}
	steady := c.Chart == nil || c.dataWithOther(a, nil)[o.SecretKey] == o.rendered
	return steady && c.dataWithOther(a, ids)[o.SecretKey] != o.rendered
}

func (c *liveCheck) dataWithOther(a attempt, ids []string) map[SecretKey]string {
	key := strings.Join(ids, "\n")
	if _, known := c.redrawn[key]; !known {
		// A run that fails has no data, so every key counts as changed.
		other, _ := c.attempt(a.store.Redrawn(ids))
		c.redrawn[key] = other.data
	}
	return c.redrawn[key]
}
