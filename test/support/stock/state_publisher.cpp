// A main() for the real robot_state_publisher, of which the provisioned ROS 2 has the library but
// no executable or header. So what is called is declared here, with room to spare in each class.
#include <cstdlib>
#include <memory>

struct rcutils_allocator_s { void *functions[4], *state; };
extern "C" rcutils_allocator_s rcutils_get_default_allocator();

namespace rclcpp {
struct InitOptions { explicit InitOptions(rcutils_allocator_s); long room[1024]; };
struct NodeOptions { explicit NodeOptions(rcutils_allocator_s); long room[1024]; };
struct Node { long room[8192]; };
enum class SignalHandlerOptions { All };
void init(int, const char *const *, const InitOptions &, SignalHandlerOptions);
void spin(std::shared_ptr<Node>);
}

namespace robot_state_publisher {
struct RobotStatePublisher : rclcpp::Node { explicit RobotStatePublisher(const rclcpp::NodeOptions &); };
}

int main(int count, char **words) {
  auto allocator = rcutils_get_default_allocator();
  rclcpp::init(count, words, rclcpp::InitOptions(allocator), rclcpp::SignalHandlerOptions::All);
  rclcpp::NodeOptions options(allocator);
  rclcpp::spin(std::make_shared<robot_state_publisher::RobotStatePublisher>(options));
  std::_Exit(0);
}
