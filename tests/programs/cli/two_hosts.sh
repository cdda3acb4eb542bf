#!/bin/sh
# Usage: unshare --net --uts --pid --mount-proc --fork --kill-child two_hosts.sh COMMAND
#
# Makes those namespaces the host node1, joins a second set to them as node2, and runs the shell
# command on node1. Neither can reach anything else. `./remote node2 COMMAND` stands in for ssh.
set -eu
PATH=$PATH:/usr/sbin:/sbin

printf '127.0.0.1 localhost\n10.0.0.1 node1\n10.0.0.2 node2\n' >hosts
mount --bind hosts /etc/hosts
mkfifo ready
unshare --net --uts --pid --mount-proc --fork --kill-child sh -c 'echo >ready; exec sleep 1d' &
read -r _ <ready
cat >remote <<END
#!/bin/sh
shift
exec nsenter --target $! --net --uts --mount --pid=/proc/$!/ns/pid_for_children --wd="$PWD" sh -c "\$*"
END
chmod +x remote

ip link add eth0 type veth peer name eth0 netns $!
up() { echo "hostname node$1; ip address add 10.0.0.$1/24 dev eth0; ip link set lo up; ip link set eth0 up"; }
sh -ec "$(up 1)"
./remote node2 "set -e; $(up 2)"
until { ip link show eth0 && ./remote node2 ip link show eth0; } | grep -c 'state UP' | grep -q 2; do
    sleep 0.1
done
sh -ec "$1"
