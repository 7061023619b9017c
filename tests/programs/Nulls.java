// Compiled code finds null references by the segmentation faults that they cause.
public class Nulls {
  static int length(int[] array) {
    return array.length;
  }

  public static void main(String[] arguments) {
    int caught = 0;
    int[] array = new int[1];
    for (int i = 0; i < 3_000_000; ++i) {
      try {
        length(i % 100_000 == 99_999 ? null : array);
      } catch (NullPointerException expected) {
        ++caught;
      }
    }
    System.out.println(caught);
  }
}
