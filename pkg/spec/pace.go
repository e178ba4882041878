package spec

import "time"

// Spaced stretches the pause between two passes that each read a whole fleet. Work on a larger fleet lasts
// longer, so passes at a fixed rate would cost the square of its size.
func Spaced(pause time.Duration, fleetSize int) time.Duration {
	return pause * time.Duration(max(1, fleetSize/1000))
}
