package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// AppliedFields returns the server's record, in FieldsV1 form, of the fields that the operator applied.
func AppliedFields(u *unstructured.Unstructured) map[string]any { return fieldsOf(ourEntry(u)) }

func fieldsOf(entry map[string]any) map[string]any {
	set, _ := entry["fieldsV1"].(map[string]any)
	return set
}

func managedFields(u *unstructured.Unstructured) []any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	return entries
}

func isOurs(entry map[string]any) bool {
	return entry["manager"] == FieldManager && entry["operation"] == "Apply" && entry["subresource"] == nil
}

func ourEntry(u *unstructured.Unstructured) map[string]any {
	for _, item := range managedFields(u) {
		if entry, _ := item.(map[string]any); isOurs(entry) {
			return entry
		}
	}
	return nil
}

// otherWriters reports whether anybody else owns fields, other than through a subresource, and whether any of those
// are the operator's too.
func otherWriters(u *unstructured.Unstructured) (found, shared bool) {
	ours := AppliedFields(u)
	for _, item := range managedFields(u) {
		if entry, _ := item.(map[string]any); !isOurs(entry) && entry["subresource"] == nil {
			found, shared = true, shared || overlap(ours, fieldsOf(entry))
		}
	}
	return found, shared
}

// overlap reports whether two records in FieldsV1 form hold a field in common.
func overlap(a, b map[string]any) bool {
	holdsItself := func(node map[string]any) bool { return len(node) == 0 || node["."] != nil }
	for member, child := range a {
		first, _ := child.(map[string]any)
		if second, ok := b[member].(map[string]any); ok && ((holdsItself(first) && holdsItself(second)) || overlap(first, second)) {
			return true
		}
	}
	return false
}
