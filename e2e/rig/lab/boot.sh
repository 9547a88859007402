# shellcheck shell=sh
# Turns new namespaces into a host. Its disk holds /home, and under sshd/ all that the host is made of.
name=$1 disk=$2 shared=$3 temporary=$4 size=$5

mount --make-rprivate /
mount -t proc proc /proc
mount --bind "$disk" /home
mount --bind "$shared" /mnt
for hidden in /tmp "$temporary" /run /root; do
	mkdir -p "$hidden"
	mount -t tmpfs tmpfs "$hidden"
done
mkdir -p /run/sshd "$shared"
mount --bind /mnt "$shared"
mount --bind /home/sshd/passwd /etc/passwd
if [ "$size" != 0 ]; then
	mount -t tmpfs -o "size=$size,mode=755" tmpfs /home/alice
fi
chown alice /home/alice

cat /proc/sys/kernel/random/uuid >/run/boot_id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
echo "$name" >/proc/sys/kernel/hostname

cd /
ip link set lo up
/usr/sbin/sshd -f /home/sshd/config -E /home/sshd/log
until [ -s /run/sshd.pid ]; do sleep 0.01; done
