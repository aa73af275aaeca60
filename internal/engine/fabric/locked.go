package fabric

// Locked is [Fabric.Do] for a function that has a result.
func Locked[T any](f *Fabric, call func() (T, error)) (result T, err error) {
	f.Do(func() { result, err = call() })
	return result, err
}
