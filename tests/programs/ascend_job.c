// With an argument, it shuts ACL down before it exits.
#include <stdio.h>

int aclrtSetDevice(int device);
int aclFinalize(void);
void play(void);

int main(int count, char** words) {
  printf("%d\n", aclrtSetDevice(3));
  play();
  return count > 1 && words[1] != NULL ? aclFinalize() : 0;
}
