// Package hostlist expands, compresses and sorts lists of names in Slurm's notation, such as
// rack[1-2]n[01-16]. Of softib it imports only textfile.
package hostlist
