package spec

import "time"

// ScaleInterval lengthens the interval between two reconciles that each read this many instances. Work on more
// instances lasts longer, so reconciles at a fixed rate would cost the square of their number.
func ScaleInterval(interval time.Duration, instances int) time.Duration {
	return interval * time.Duration(max(1, instances/1000))
}
